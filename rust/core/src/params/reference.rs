//! Writes docs/parameters.md from the table, and checks that the committed page is current.

use std::fmt::{Result, Write};

use super::{ParamInfo, Params, TABLE, Value, catboost, xgboost};

const INTRODUCTION: &str = "\
# Parameters

<!-- Generated: UPDATE_DOCS=1 cargo test -p leafwise-core --lib params::reference -->

Python, R and the command line take the same parameters. They are LightGBM 4.7's, and those marked
† are leafwise's own.

- A value may be given as text: `\"true\"`, `\"0.1\"`, `\"1,0,-1\"`, `\"[0,1],[2,3]\"`.
- When a parameter comes under several names, its main name wins, and then the shortest alias.
- A value out of range is an error. An unknown name, or a setting that the others leave without
  effect, draws one warning that gives the fix.
";

fn code_list<'a>(words: impl Iterator<Item = &'a str>) -> String {
    Vec::from_iter(words.map(|word| format!("`{word}`"))).join(", ")
}

fn default(info: &ParamInfo, params: &Params) -> String {
    match info.value(params) {
        Value::Bool(flag) => format!("`{flag}`"),
        value if value.to_string().is_empty() => String::new(),
        value => format!("`{value}`"),
    }
}

fn write_native(page: &mut String) -> Result {
    for section in TABLE.chunk_by(|a, b| a.section == b.section) {
        writeln!(page, "\n## {}\n", section[0].section)?;
        writeln!(
            page,
            "| Name | Default | Takes | Meaning | Aliases |\n|---|---|---|---|---|"
        )?;
        for info in section {
            writeln!(
                page,
                "| `{}`{} | {} | {} | {} | {} |",
                info.name,
                if info.is_ours { " †" } else { "" },
                default(info, &Params::default()),
                info.takes(),
                info.help(),
                code_list(info.other_names()),
            )?;
        }
    }
    Ok(())
}

fn write_xgboost(page: &mut String) -> Result {
    let (ours, theirs) = (Params::default(), xgboost::defaults());
    writeln!(
        page,
        "\n## XGBoost's names\n\n`leafwise.xgboost` reads these in their place.\n"
    )?;
    writeln!(page, "| XGBoost | Sets |\n|---|---|")?;
    for (names, native) in xgboost::RENAMED {
        writeln!(page, "| {} | `{native}` |", code_list(names.split(' ')))?;
    }
    let changed = TABLE
        .iter()
        .filter(|info| info.value(&ours) != info.value(&theirs) && !info.name.ends_with("seed"))
        .map(|info| format!("`{}` {}", info.name, default(info, &theirs)));
    writeln!(
        page,
        "\nThese keep their names: {}.\n\n\
         These defaults differ: {}. `gblinear` defaults to `eta` 0.5 and `lambda` 0, and \
         `count:poisson` to `max_delta_step` 0.7. `disable_default_eval_metric` is honoured.\n\n\
         These are accepted and have no effect: {}.\n\n\
         `tree_method=gpu_hist` means `device=cuda`. A fixed `default_direction` is refused.",
        code_list(xgboost::SHARED.split(' ')),
        Vec::from_iter(changed).join(", "),
        code_list(xgboost::IGNORED.split(' ')),
    )
}

fn write_catboost(page: &mut String) -> Result {
    writeln!(
        page,
        "\n## CatBoost's names\n\nThose that LightGBM has too are aliases. These are ignored, \
         with a warning that says what to write.\n\n| CatBoost | Instead |\n|---|---|"
    )?;
    for (names, native) in catboost::RENAMED {
        writeln!(page, "| {} | set `{native}` |", code_list(names.split(' ')))?;
    }
    for (names, fix) in catboost::REPLACED {
        writeln!(page, "| {} | {fix} |", code_list(names.split(' ')))?;
    }
    Ok(())
}

#[test]
fn the_page_is_current() {
    let mut page = INTRODUCTION.to_owned();
    write_native(&mut page).unwrap();
    write_xgboost(&mut page).unwrap();
    write_catboost(&mut page).unwrap();
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/parameters.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, &page).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap().replace("\r\n", "\n") == page,
        "docs/parameters.md is stale; run this test with UPDATE_DOCS=1"
    );
}
