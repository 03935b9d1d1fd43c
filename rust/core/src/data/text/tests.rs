use proptest::sample::select;

use super::*;
use crate::data::Label;

fn with_file<R>(text: &[u8], read: impl FnOnce(&Path) -> R) -> R {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    read(file.path())
}

fn columns(schema: &Schema, table: &Table) -> String {
    let reader = schema.bind(table).unwrap();
    let column =
        |feature| Vec::from_iter((0..table.num_rows()).map(|row| reader.get(row, feature)));
    format!(
        "{:?}",
        Vec::from_iter((0..schema.num_features()).map(column))
    )
}

fn train(text: impl AsRef<[u8]>, settings: &str) -> Result<(Schema, Rows)> {
    let rows = with_file(text.as_ref(), |path| {
        TextFile::for_training(path, &Params::of(settings), &[], None)?.read()
    })?;
    Ok((Schema::of(&rows.table)?, rows))
}

/// The labels and then the features, or the error.
fn outcome(text: impl AsRef<[u8]>, settings: &str) -> String {
    train(text, settings).map_or_else(
        |error| error.to_string(),
        |(schema, rows)| format!("{:?} {}", rows.extras.label, columns(&schema, &rows.table)),
    )
}

/// The features of `text` as a model of `training` sees them, or the error.
fn prediction(training: &str, text: &str, settings: &str) -> String {
    let (schema, _) = train(training, "").unwrap();
    let rows = with_file(text.as_bytes(), |path| {
        TextFile::for_prediction(path, &Params::of(settings), &schema, false)?.read()
    });
    rows.map_or_else(
        |error| error.to_string(),
        |rows| columns(&schema, &rows.table),
    )
}

#[test]
fn every_way_of_saving_gives_the_same_rows() {
    for text in [
        "1,2.5,\n0,-3,4\n",
        "1\t2.5\tNA\r\n0\t-3\t4",
        "1,2.5,null\r0,-3,4\r",
        "\u{feff}y;a;b\n1;2,5;#N/A\n0;-3;4\n",
        "\n\n\"y\",\"a \"\"\n\",\"b\"\n\"1\",\"2.5\",\"\"\n,,\n  \n0 , -3e0 , +4,\n\n",
        "Sales, by month\n\ny,a,b\nTRUE,2.5,?\nfalse,-3,4\n",
        "Sales;;\n;;\ny;a;b\n1;2.5;\n0;-3;4\n",
        "Exported,2024-01-31,\nRows,2,\n,,\ny,a,b\n1,2.5,\n0,-3,4\n",
        "Sales,,\n1,2.5,\n0,-3,4\n",
        "sep=|\n1|2.5|nan\n0|-3|4\n",
        "# made today\n1  2.5 NaN\n 0 -3   4 \n",
        "y,a,b,\n1,\"2,5\",,\n0,-3,4,\n",
        "1;2,5;\n0;-3;4\n",
        "y, a, b\n1, \"2.5\" , none\n0, -3, 4\n",
        "# y a b\n1 2.5 nan\n0 -3 4\n",
        "# pairs\n1 1:nan 0:2.5 # first\n\n0 0:-3 1:4\r\n",
    ] {
        assert_eq!(
            outcome(text, ""),
            "[1.0, 0.0] [[2.5, -3.0], [NaN, 4.0]]",
            "{text:?}"
        );
    }
}

#[test]
fn faults_name_their_line_and_cause() {
    for (text, message) in [
        (
            &b"1,2,3\n\n4,5,6\n7,8\n"[..],
            "line 4: the row has 2 columns",
        ),
        (b"y a\n1 2 3\n2 4 5\n", "without row names"),
        (b"1,2\n3,4\n5,6,7\n", "line 3: the row has 3 columns"),
        (
            b"y,a\n1,2\n3,4\n5,x6\n",
            "line 4: 'x6' in column 'a' is not a number",
        ),
        (b"y,a\n1,n.d.\n2,n.d.\n3,0.5\n", "line 2: 'n.d.'"),
        (b"y,a\n1,$2\n3,$4\n", "line 2: '$2'"),
        (
            b"y;a\n1;2,5\n3;4.1\n",
            "line 2: '2,5' in column 'a' is not a number; its decimal",
        ),
        (
            b"y,a\n1,\"b\n2,\"c\"\n",
            "line 2: text follows a closing quote",
        ),
        (
            b"y,a\n1,2024-01-01\n2,2024-01-02T00:00Z\n",
            "line 3: '2024-01-02T00:00Z'",
        ),
        (b"Unnamed: 0,y,a\n0,1,2\n1,3,4\n", "row index"),
        (b"y,a\n1,2\n,4\n", "line 3: the label is missing"),
        (b"y,a\n1,2\n2,\"4\n3,5\n", "line 3: a quote is never closed"),
        (
            b"y,a\n1,caf\xe9\n",
            "line 2: the text is not in the UTF-8 encoding",
        ),
        (b",y,a\n0,1,2\n1,3,4\n", "row index"),
        (b"\xff\xfe1\0", "UTF-16"),
        (b"\n \n", "no rows"),
        (b"1 0:1\n0 2:x\n", "line 2: '2:x' is not a LibSVM pair"),
        (b"1 99999999999:1\n", "limit"),
        (b"1 qid:1 0:1\n0 0:2\n", "line 2: some rows have a qid"),
    ] {
        let outcome = outcome(text, "");
        assert!(outcome.contains(message), "{outcome}");
    }
}

#[test]
fn two_readings_are_an_error_until_the_setting_decides() {
    for (text, setting, expected) in [
        ("1,2|3\n0,4|5\n", "delimiter=|", "[1.2, 0.4] [[3.0, 5.0]]"),
        ("1,2|3\n0,4|5\n", "delimiter=,", "[1.0, 0.0] [[0.0, 1.0]]"),
        (
            "1,5 2,5\n0,5 3,5\n",
            "delimiter=space",
            "[1.5, 0.5] [[2.5, 3.5]]",
        ),
        (
            "y;a\n1;2,500\n0;7\n",
            "decimal=,",
            "[1.0, 0.0] [[2.5, 7.0]]",
        ),
        (
            "y;a\n1;2,500\n0;7\n",
            "decimal=.",
            "[1.0, 0.0] [[2500.0, 7.0]]",
        ),
        (
            "y;a\n1;2.500\n0;7\n",
            "decimal=comma",
            "[1.0, 0.0] [[2500.0, 7.0]]",
        ),
        (
            "1\t2.500\n0\t7\n",
            "decimal=point",
            "[1.0, 0.0] [[2.5, 7.0]]",
        ),
        (
            "y,a\n1,02/01/1970\n",
            "date_format=%d/%m/%Y",
            "[1.0] [[86400.0]]",
        ),
        (
            "y,a\n1,01/02/70\n",
            "date_format=%m/%d/%y",
            "[1.0] [[86400.0]]",
        ),
        ("0,1,2\n1,5,6\n", "header=true", "[1.0] [[5.0], [6.0]]"),
        (
            "0,1,2\n1,5,6\n",
            "header=false",
            "[0.0, 1.0] [[1.0, 5.0], [2.0, 6.0]]",
        ),
        ("y,2021\n1,5\n", "header=true", "[1.0] [[5.0]]"),
        (
            "y,a\n1,n.d.\n0,2.5\n",
            "na_values=n.d.",
            "[1.0, 0.0] [[NaN, 2.5]]",
        ),
    ] {
        let (error, name) = (outcome(text, ""), setting.split('=').next().unwrap());
        assert!(error.contains(&format!(" {name}")), "{text:?}: {error}");
        assert_eq!(outcome(text, setting), expected, "{text:?}");
    }
}

#[test]
fn one_reading_needs_no_setting() {
    for (text, expected) in [
        (
            "y,a,tags\n1,2,3;4;5;6\n0,3,4;5;6;7\n",
            "[1.0, 0.0] [[2.0, 3.0], [0.0, 1.0]]",
        ),
        ("1\ta,b\n0\tc,d\n", "[1.0, 0.0] [[0.0, 1.0]]"),
        ("1 2 3\n0 4 5.5\n", "[1.0, 0.0] [[2.0, 4.0], [3.0, 5.5]]"),
        ("1,2.500\n0,7\n", "[1.0, 0.0] [[2.5, 7.0]]"),
        ("1\t2.500\n0\t7.250\n", "[1.0, 0.0] [[2.5, 7.25]]"),
        ("y;a\n1;2.500\n0;1.234,5\n", "[1.0, 0.0] [[2500.0, 1234.5]]"),
        (
            "y,a\n0.5,\"2,500\"\n0,1'000\n",
            "[0.5, 0.0] [[2500.0, 1000.0]]",
        ),
        ("y;a\n1;-1\u{a0}234,5\n", "[1.0] [[-1234.5]]"),
    ] {
        assert_eq!(outcome(text, ""), expected, "{text:?}");
    }
}

#[test]
fn a_given_setting_is_obeyed_even_if_the_file_then_fails() {
    for (text, setting, message) in [
        ("y,a\n1,2\n0,3\n", "header=false", "line 1: 'y'"),
        ("1,2\n0,3\n", "delimiter=;", "has one column"),
        ("y;a\n1;2.5\n", "decimal=,", "line 2: '2.5'"),
        ("y,a\n1,NA\n0,2\n", "na_values=-999", "line 2: 'NA'"),
        (
            "y,a\n1,01/02/2020\n0,01/31/2020\n",
            "date_format=%d/%m/%Y",
            "line 3",
        ),
    ] {
        let outcome = outcome(text, setting);
        assert!(outcome.contains(message), "{outcome}");
    }
}

#[test]
fn na_values_replace_the_usual_words_and_match_any_spelling_of_a_number() {
    let expected = "[1.0, 0.0] [[NaN, 2.0], [0.0, NaN]]";
    assert_eq!(
        outcome("y,a,b\n1,-9.0,NA\n0,2,x\n", "na_values=-9,x"),
        expected
    );
    assert_eq!(
        outcome("1 0:-9\n0 0:2\n", "na_values=-9"),
        "[1.0, 0.0] [[NaN, 2.0]]"
    );
}

#[test]
fn words_that_only_resemble_missing_are_labels() {
    let text = "y,a\n1,none\n1,None\n1,Na\n1,Fe\n1,NA\n1,\n";
    assert!(outcome(text, "").ends_with("[[3.0, 2.0, 1.0, 0.0, NaN, NaN]]"));
}

#[test]
fn every_spelling_of_a_date_gives_the_same_seconds() {
    for date in [
        "2020-02-29",
        "2020-2-29",
        "2020/2/29",
        "29.02.2020",
        "29/02/2020 00:00",
        "2/29/2020 12:00:00 AM",
        "29 Feb 2020",
        "29-FEB-2020",
        "February 29, 2020",
        "2020-02-29T05:30:00+05:30",
        "2020/02/28 23:00:00.000 -0100",
        "29.02.2020 00:00:00 UTC",
    ] {
        assert_eq!(
            outcome(format!("y;a\n1;{date}\n"), ""),
            "[1.0] [[1582934400.0]]",
            "{date}"
        );
    }
}

#[test]
fn words_become_labels_and_dates_seconds() {
    let (schema, rows) = train(
        "y,city,day,size\n1,\"Oslo, NO\",02/01/1970,5\" disk\n2,NA,13/01/1970,b\n3,Bern,,b\n",
        "",
    )
    .unwrap();
    assert_eq!(
        schema.labels(0).unwrap()[..],
        [Label::from("Bern"), Label::from("Oslo, NO")]
    );
    assert_eq!(
        columns(&schema, &rows.table),
        "[[1.0, NaN, 0.0], [86400.0, 1036800.0, NaN], [0.0, 1.0, 1.0]]"
    );
}

#[test]
fn measurements_with_a_unit_are_refused_but_numbered_labels_are_not() {
    let file = |cell: fn(usize) -> String| {
        String::from_iter((0..40).map(|row| format!("{row}\t{}\n", cell(row))))
    };
    let measurements: [fn(usize) -> String; 4] = [
        |row| format!("{row} kg"),
        |row| format!("-{row},5°C"),
        |row| format!("{row}.5m"),
        |row| ["5 kg", "7 kg", "5"][row % 3].into(),
    ];
    for text in measurements.map(file) {
        let outcome = outcome(&text, "");
        assert!(
            outcome.contains("line 1") && outcome.contains("no unit"),
            "{outcome}"
        );
        assert!(train(&text, "categorical_feature=0").is_ok());
    }
    let labels: [fn(usize) -> String; 3] = [
        |row| format!("{} months", 36 + row % 2 * 24),
        |row| format!("{row}A"),
        |row| format!("1.2.{row}"),
    ];
    for text in labels.map(file) {
        assert!(train(text, "").unwrap().0.labels(0).is_some());
    }
}

#[test]
fn a_late_row_can_settle_a_type() {
    let text = format!("y,a,b\n{}1,word,3+\n", "1,,2\n".repeat(60_000));
    assert!(outcome(&text, "").contains("line 60002: '3+'"));
    let (schema, _) = train(&text, "categorical_feature=name:b").unwrap();
    assert_eq!(
        [0, 1].map(|feature| schema.labels(feature).unwrap().len()),
        [1, 2]
    );
}

#[test]
fn quoted_line_breaks_survive_chunking() {
    let (schema, rows) = train(
        format!("y,a\n{}", "1,\"a\n\"\"b\"\",\n\"\n2,5\" x\n".repeat(50_000)),
        "num_threads=2",
    )
    .unwrap();
    assert_eq!(
        (rows.table.num_rows(), schema.labels(0).unwrap().len()),
        (100_000, 2)
    );
}

#[test]
fn labels_that_are_nearly_the_same_draw_a_warning() {
    for (other, warns) in [
        ("ÅRE", true),
        ("Åre.", true),
        ("A\u{30a}re", true),
        ("Åｒｅ", true),
        ("Are", false),
    ] {
        let (_, rows) = train(format!("y,a\n1,Åre\n2,{other}\n"), "").unwrap();
        assert_eq!(rows.extras.label_warning.is_some(), warns, "{other}");
    }
}

#[test]
fn a_cell_may_have_any_length() {
    for len in [255, 256, 257, 512, 5000] {
        let label = "é".repeat(len / 2) + &"x".repeat(len % 2);
        let (schema, _) = train(format!("y,a\n1,{label}\n2,\"{label}\"\n"), "").unwrap();
        assert_eq!(schema.labels(0).unwrap()[..], [Label::from(&*label)]);
    }
}

#[test]
fn columns_can_be_set_aside() {
    let text = "id,w,y,q,a\nx1,2,1,k,5\nx2,3,0,k,6\n";
    for settings in [
        "label=name:y weight=name:w group=name:q ignore_column=name:id",
        "label=2 weight=1 group=2 ignore_column=0",
    ] {
        let (schema, Rows { table, extras }) = train(text, settings).unwrap();
        assert_eq!(
            (extras.label, extras.weight),
            (vec![1.0, 0.0], vec![2.0, 3.0])
        );
        assert_eq!(extras.query_ids[0], extras.query_ids[1]);
        assert_eq!(
            columns(&schema, &table),
            "[[NaN, NaN], [NaN, NaN], [NaN, NaN], [5.0, 6.0]]"
        );
    }
}

#[test]
fn prediction_reads_files_with_or_without_labels() {
    for text in [
        "5,7\n,\n",
        "1,5,7\n0,,new\n",
        "1,5,7,\n0,,new,\n",
        "kind,note,a\n7,$1,5\nnew,,\n",
        "KIND,A\n7,5\nnew,\n",
        "# kind a\n7 5\nnew nan\n",
    ] {
        let features = prediction("y,a,kind\n1,2,x\n1,2,7\n1,2,z\n", text, "");
        assert_eq!(features, "[[5.0, NaN], [0.0, NaN]]", "{text:?}");
    }
}

#[test]
fn a_blank_line_is_a_row_when_there_is_one_column() {
    for text in ["a\n\n1\n\n2\n", "\r\n1\r\n\r\n2", "a\n\"\"\n1\n\"\"\n2\n"] {
        assert_eq!(prediction("y,a\n1,2\n", text, ""), "[[NaN, 1.0, NaN, 2.0]]");
    }
    assert_eq!(prediction("y,a\n1,b c\n", "b c\nb c\n", ""), "[[0.0, 0.0]]");
    assert_eq!(
        prediction("y,a\n1,2\n", "a\n1,5\n2,5\n", ""),
        "[[1.5, 2.5]]"
    );
}

/// Separated by `~`.
const TOKENS: &str =
    ",~,~\n~\n~1~2.5~\"~;~\t~ ~\r~a~é~:~qid:~#~NA~-~|~\u{feff}~01/02/2020~13~1e999~ Feb ~.000";
const SETTINGS: [&str; 6] = [
    "",
    "header=true",
    "header=false",
    "delimiter=space",
    "decimal=,",
    "na_values=1,a",
];

proptest::proptest! {
    #[test]
    fn no_text_panics(
        tokens in proptest::collection::vec(select(Vec::from_iter(TOKENS.split('~'))), 0..40),
        settings in select(&SETTINGS[..]),
    ) {
        let text = tokens.concat();
        if let Ok((_, rows)) = train(&text, settings) {
            assert_eq!(rows.extras.label.len(), rows.table.num_rows());
        }
        let schema = Schema::named(vec!["a".into(), "1".into()], crate::data::NameOrigin::Columns).unwrap();
        let _ = with_file(text.as_bytes(), |path| TextFile::for_prediction(path, &Params::of(settings), &schema, false)?.read());
    }
}
