//! XGBoost's `save_config` and `load_config`: its parameters as JSON, in sections.

use super::document::{Document, map};
use super::{XgboostModel, write};
use crate::Result;
use crate::data::Schema;
use crate::model::Model;
use crate::objective::Link;
use crate::params::Params;

const GENERIC: &str = "nthread seed device";
const TREE: &str = "eta gamma alpha lambda subsample colsample_bytree colsample_bylevel \
    colsample_bynode min_child_weight max_depth max_bin max_delta_step grow_policy";

impl XgboostModel {
    /// The main sections of XGBoost's configuration, for a model or for one still to be trained.
    pub fn config(model: Option<&Self>, params: &Params) -> Result<Vec<u8>> {
        let section = |names: &str| {
            let entry = |name: &str| (name.to_owned(), Document::Text(params.xgboost_text(name)));
            Document::Map(names.split(' ').map(entry).collect())
        };
        let metrics = params.metric.iter().filter(|&metric| metric != "custom");
        let untrained = Model::new(Schema::unnamed(0), Link::new(params.objective, 1), 1);
        let learner = map! {
            "generic_param": section(GENERIC),
            "gradient_booster": map! {
                "name": params.xgboost_text("booster").as_str(),
                "gbtree_model_param": section("num_parallel_tree"),
                "gbtree_train_param": section("tree_method"),
                "tree_train_param": section(TREE),
            },
            "learner_model_param": write::shape(model.map_or(&untrained, Self::model)),
            "learner_train_param": section("booster objective multi_strategy"),
            "metrics": Document::List(metrics.map(|name| map! { "name": name.as_str() }).collect()),
            "objective": map! { "name": params.xgboost_text("objective").as_str() },
        };
        let version = Document::List(write::VERSION.map(Document::Integer).into());
        map! { "learner": learner, "version": version }.to_json()
    }

    /// The main parameters in a configuration that XGBoost wrote.
    pub fn params_of_config(json: &str) -> Result<Vec<(String, String)>> {
        let config = Document::from_json(json.as_bytes())?;
        let learner = config.get("learner")?;
        let (booster, objective) = (learner.get("gradient_booster")?, learner.get("objective")?);
        let trees = booster.find("gbtree").unwrap_or(booster);
        let mut params = vec![
            ("booster", booster.find("name")),
            ("objective", objective.find("name")),
        ];
        for (parent, section, name) in [
            (learner, "learner_model_param", "num_class"),
            (learner, "generic_param", "seed"),
            (learner, "learner_train_param", "multi_strategy"),
            (trees, "gbtree_train_param", "tree_method"),
            (trees, "gbtree_model_param", "num_parallel_tree"),
        ] {
            params.push((name, parent.find(section).and_then(|s| s.find(name))));
        }
        let metrics = learner.list("metrics")?.iter();
        params.extend(metrics.map(|metric| ("eval_metric", metric.find("name"))));
        // These sections hold nothing but parameters. Only gblinear's `updater` is a section.
        let own = [
            trees.find("tree_train_param"),
            booster.find("dart_train_param"),
        ];
        let groups = [booster.find("updater"), Some(objective)]
            .into_iter()
            .flatten();
        let groups = groups.flat_map(Document::entries).map(|(_, group)| group);
        let entries = own
            .into_iter()
            .flatten()
            .chain(groups)
            .flat_map(Document::entries);
        params.extend(entries.map(|(name, value)| (name.as_str(), Some(value))));
        let texts = params.into_iter().filter_map(|(name, value)| {
            let text = value?.as_text().filter(|text| !["", "()"].contains(text))?;
            Some((name.to_owned(), text.to_owned()))
        });
        Ok(texts.collect())
    }
}
