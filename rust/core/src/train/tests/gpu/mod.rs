//! Fits on an OpenCL device, which must equal those on the CPU.
//!
//! The device is the first platform's first, which under `make test` is PoCL's. `LEAFWISE_TEST_GPU`
//! names another, as in `gpu_platform_id=1 gpu_device_id=0`.

mod equality;
mod traffic;

use std::collections::BTreeSet;

use super::{Problem, pairs, params, run};
use crate::backend::gpu::{Choice, Device, TRAFFIC, source};
use crate::boost::compare_with_cpu;
use crate::params::Params;
use crate::train::{Set, Trainer};

/// Parameters, and what makes their labels.
type Case = (&'static str, fn(f64) -> f64);

/// The parameters that move a fit to the device.
fn on_device() -> String {
    let first = |_| "gpu_platform_id=0 gpu_device_id=0".into();
    "device_type=gpu ".to_owned() + &std::env::var("LEAFWISE_TEST_GPU").unwrap_or_else(first)
}

/// `make test-kernels` runs this under Oclgrind, and passes the source on to NVRTC.
#[test]
fn the_first_check_runs_every_kernel() {
    let source = source();
    if let Some(path) = std::env::var_os("LEAFWISE_KERNEL_SOURCE") {
        std::fs::write(path, &source).unwrap();
    }
    let device = Device::open(Choice::of(&params(&on_device())).unwrap()).unwrap();
    compare_with_cpu(&device).unwrap();
    let kernels = source.lines().filter(|line| line.starts_with("KERNEL("));
    let names = kernels.filter_map(|line| line.split([' ', '(']).nth(2));
    let launched = TRAFFIC.take().kernels;
    assert_eq!(BTreeSet::from_iter(names), launched);
}

#[test]
fn a_trainer_can_be_edited_and_moved_between_rounds() {
    let (problem, other) = (Problem::new(700, 1), Problem::new(500, 2));
    let fit = |first: &str, second: &str| {
        let settings = "bagging_fraction=0.7 bagging_freq=3 feature_fraction=0.8";
        let mut trainer = problem.trainer(&format!("{settings} {first}"), None);
        let change = |trainer: &mut Trainer, settings: &str| {
            let params: Params = trainer.params().updated(&pairs(settings)).unwrap().0;
            trainer.set_params(params).unwrap();
        };
        run(&mut trainer, 2);
        let other = other.dataset(trainer.params(), trainer.dataset(Set::Train));
        let valid = trainer.add_valid("other", other.clone()).unwrap();
        let mut losses = vec![super::loss(&mut trainer, valid)];
        let edits: [&dyn Fn(&mut Trainer); 6] = [
            &|trainer| trainer.rollback().unwrap(),
            &|trainer| change(trainer, second),
            &|trainer| change(trainer, "objective=poisson num_leaves=20 num_threads=2"),
            &|trainer| trainer.set_train_data(other.clone()).unwrap(),
            &|trainer| change(trainer, first),
            &|trainer| {
                let scores = trainer.objective_scores().unwrap().iter();
                let gradients = Vec::from_iter(scores.map(|&score| score.sin() as f32));
                trainer.step_with(&gradients, &[2.0; 500]).unwrap();
            },
        ];
        for edit in edits {
            if losses.len() < 6 {
                run(&mut trainer, 2);
            }
            edit(&mut trainer);
            losses.push(super::loss(&mut trainer, valid));
        }
        let scores = trainer.raw_scores(valid).unwrap().to_vec();
        (trainer.into_model().trees, losses, scores)
    };
    let (cpu, gpu) = ("device_type=cpu", &on_device());
    let expected = fit(cpu, cpu);
    for (first, second) in [(&**gpu, &**gpu), (gpu, cpu), (cpu, gpu)] {
        assert!(fit(first, second) == expected, "{first}, then {second}");
    }
}

#[test]
fn any_model_can_be_continued() {
    let problem = Problem::new(400, 3);
    for earlier in ["feature_fraction=0.6", "linear_tree=true", "max_bin=7"] {
        let init = problem.fit(earlier, 3).into_model();
        let continued = |device: &str| {
            // Only a dataset for linear trees keeps the values that they need.
            let linear = params(if init.has_linear_trees() { earlier } else { "" });
            let params = params(&format!("feature_fraction=0.6 {device}"));
            let data = problem.dataset(&linear, None);
            let mut trainer = Trainer::new(data, params, Some(init.clone())).unwrap();
            problem.supply_scores(&mut trainer, Set::Train);
            run(&mut trainer, 3);
            trainer.into_model().trees
        };
        assert!(continued(&on_device()) == continued(""), "{earlier}");
    }
}

#[test]
fn gradients_that_are_not_finite_are_named() {
    let (problem, params) = (Problem::new(100, 4), params(&on_device()));
    let mut data = problem.dataset(&params, None);
    let scores = Vec::from_iter((0..100).map(|row| if row == 7 { 1e39 } else { 0.0 }));
    data.set_field("init_score", Some(&scores), 1).unwrap();
    let error = Trainer::new(data, params, None)
        .unwrap()
        .step()
        .unwrap_err();
    assert!(error.to_string().contains("gradient of row 7"), "{error}");
}
