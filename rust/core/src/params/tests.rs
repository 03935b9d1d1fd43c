use proptest::prelude::*;

use super::*;

/// `"a=1 b=2"` as pairs of texts.
fn pairs(text: &str) -> Vec<(String, Value)> {
    let pair = |word: &str| {
        word.split_once('=')
            .map(|(name, value)| (name.into(), value.into()))
    };
    text.split_whitespace().filter_map(pair).collect()
}

impl Params {
    /// Parameters from `"a=1 b=2"`. A leading `xgboost` picks that dialect.
    pub(crate) fn of(text: &str) -> Params {
        parse(text).unwrap().0
    }
}

fn parse(text: &str) -> Result<(Params, Vec<String>)> {
    match text.starts_with("xgboost ") {
        true => Params::parse_xgboost(&pairs(text)),
        false => Params::parse(&pairs(text)),
    }
}

#[test]
fn every_name_belongs_to_one_parameter() {
    for info in TABLE {
        assert!(
            info.names()
                .all(|name| find(name).unwrap().name == info.name)
        );
    }
    let renamed = xgboost::RENAMED.iter().map(|row| row.1);
    for name in renamed.chain(xgboost::SHARED.split(' ')) {
        assert_eq!(find(name).unwrap().name, name);
    }
}

#[test]
fn the_main_name_wins_and_then_the_shortest_alias() {
    let (params, warnings) = parse("eta=0.2 learning_rate=0.3 max_leaves=5 num_leaf=9").unwrap();
    assert_eq!((params.learning_rate, params.num_leaves), (0.3, 9));
    assert!(warnings[0].starts_with("eta=0.2 is ignored"));
    assert_eq!(warnings.len(), 2);
    assert!(parse("eta=0.20 learning_rate=0.2").unwrap().1.is_empty());
}

#[test]
fn values_may_be_text() {
    let params = Params::of("mc=(1,-1,0) extra_trees=True metric=AUC,l1 num_leaves=8.0");
    assert_eq!(params.monotone_constraints, [1, -1, 0]);
    assert!(params.extra_trees && params.num_leaves == 8);
    assert_eq!(params.metric_listing(), "auc,l1");
    for (text, lists) in [
        ("[0,1],[2]", vec![vec![0, 1], vec![2]]),
        ("[[0,1],[2]]", vec![vec![0, 1], vec![2]]),
        ("[[0],[2]]", vec![vec![0], vec![2]]),
        ("[0,1]", vec![vec![0, 1]]),
    ] {
        let params = Params::of(&format!("interaction_constraints={text}"));
        assert_eq!(params.interaction_constraints, lists);
    }
}

#[test]
fn a_listing_reads_back() {
    let params = Params::of(
        "objective=quantile alpha=0.1,0.9 metric=quantile seed=7 lambda_l2=1e-9 \
         interaction_constraints=[0,1],[2] grow_policy=depthwise max_depth=7",
    );
    let listing = params.listing(&[]);
    let read = Params::from_listing(&listing);
    assert_eq!(
        Params {
            origin: params.origin.clone(),
            ..read
        },
        params
    );
    let again: Vec<_> = listing
        .into_iter()
        .map(|(name, text)| (name, text.into()))
        .collect();
    assert_eq!(Params::parse(&again).unwrap().1, [""; 0]);
}

#[test]
fn depth_alone_decides_the_leaves() {
    for (text, leaves) in [
        ("max_depth=3", 8),
        ("max_depth=9", 31),
        ("max_depth=3 num_leaves=20", 20),
        ("max_depth=9 grow_policy=depthwise", 512),
        ("xgboost max_depth=8 max_leaves=0", 256),
        ("xgboost max_depth=0 grow_policy=lossguide", MAX_LEAVES),
    ] {
        assert_eq!(Params::of(text).num_leaves, leaves, "{text}");
    }
}

#[test]
fn errors_name_the_parameter() {
    for (text, message) in [
        ("num_leaves=1", "num_leaves must be at least 2"),
        (
            "eta=nan",
            "eta (an alias of learning_rate) must be a finite number",
        ),
        ("learning_rate=0", "learning_rate must be above 0"),
        ("min_data=2.5", "a whole number"),
        ("mc=1,2", "each item at least -1 and at most 1"),
        (
            "objective=no_such_loss",
            "objective must be one of regression,",
        ),
        ("objective=multiclass", "num_class"),
        ("objective=binary metric=multi_error", "multi_error"),
        ("objective=quantile alpha=0.9,0.1", "ascending"),
        ("boosting=goss subsample=0.5 bagging_freq=1", "subsample"),
        ("boosting=rf", "bagging_fraction"),
        ("num_machines=2", "Dask"),
        ("xgboost device=cuda:x", "cuda:<number>"),
        ("xgboost eval_metric=loglos", "did you mean logloss?"),
        ("xgboost process_type=update", "process_type"),
    ] {
        let error = parse(text).unwrap_err().to_string();
        assert!(error.contains(message), "{text}: {error}");
    }
}

#[test]
fn one_warning_gives_the_fix() {
    for (text, fix) in [
        ("num_leafs=4", "did you mean num_leaves?"),
        ("learning_rte=1", "did you mean learning_rate?"),
        ("gamma=1", "min_gain_to_split"),
        ("subsample=0.3", "set bagging_freq"),
        ("alpha=2", "lambda_l1"),
        ("drop_rate=0.3", "boosting=dart"),
        ("metric=auk", "did you mean auc?"),
        ("xgboost num_leaves=4", "max_leaves"),
        ("xgboost booster=gblinear max_depth=3", "no trees"),
    ] {
        let (params, warnings) = parse(text).unwrap();
        assert!(
            warnings.len() == 1 && warnings[0].contains(fix),
            "{text}: {warnings:?}"
        );
        assert!(params.updated(&pairs("eta=0.5")).unwrap().1.is_empty());
    }
}

#[test]
fn xgboost_names_have_xgboost_meanings() {
    let (params, warnings) = parse(
        "xgboost alpha=2 gamma=3 subsample=0.5 silent=1 objective=count:poisson \
         eval_metric=mae eval_metric=error@0.7 seed=4294967295",
    )
    .unwrap();
    assert_eq!(warnings, [""; 0]);
    assert_eq!((params.lambda_l1, params.min_gain_to_split), (2.0, 3.0));
    assert_eq!(
        (params.bagging_freq, params.verbosity, params.seed),
        (1, -1, -1)
    );
    assert_eq!(params.max_delta_step, 0.7);
    assert_eq!(params.metric_listing(), "mae,error@0.7");
    assert_eq!(
        Params::of("xgboost objective=rank:map").metric_listing(),
        "map@32"
    );
    assert!(
        Params::of("xgboost disable_default_eval_metric=1")
            .metrics()
            .is_empty()
    );
}

proptest! {
    #[test]
    fn no_text_panics(row in 0..TABLE.len(), text in "[-0-9a-e.,@\\[\\]()' é]{0,12}") {
        let pair = [(TABLE[row].name.to_owned(), text.into())];
        for parsed in [Params::parse(&pair), Params::parse_xgboost(&pair)] {
            match parsed {
                Ok((params, _)) => prop_assert!(!params.listing(&[]).is_empty()),
                Err(error) => prop_assert!(matches!(error, crate::Error::Parameter(_))),
            }
        }
    }
}

#[test]
fn text_is_read_strictly() {
    let params: Params = "objective=multiclass num_class=3".parse().unwrap();
    assert_eq!(params.get("num_classes"), Some(Value::Int(3)));
    for (text, cause) in [("num_leafs=4", "num_leaves"), ("eta 0.1", "name=value")] {
        let error = text.parse::<Params>().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}
