//! Which systems meet which of the paper's assumptions.

use nlds_model::Assumption::{Contractive, Expansive, Regular, Smooth, SubGaussian};
use nlds_model::{Constants, Model, Noise, TheoremError, mat};

fn model(link: &str, weight: f64) -> Model {
    Model::paper(link.parse().unwrap(), mat![[0.0, weight], [0.1, 0.0]]).unwrap()
}

#[test]
fn each_system_breaks_the_assumptions_it_should() {
    let cases = [
        ("smooth-leaky:0.5", 0.9, vec![]),
        ("identity", 1.0, vec![Contractive]),
        ("leaky-relu:0.5", 0.9, vec![Smooth]),
        ("tanh", 0.9, vec![Expansive]),
        ("relu", 2.0, vec![Expansive, Smooth, Contractive]),
    ];
    for (link, weight, broken) in cases {
        let constants = Constants::of(&model(link, weight)).unwrap();
        let all = [Expansive, Smooth, SubGaussian, Regular, Contractive];
        assert!(all.iter().filter(|&&one| !constants.meets(one)).eq(&broken), "{link}");
        assert_eq!(constants.require(&all).err(), broken.first().copied().map(TheoremError::Unmet));
    }
}

#[test]
fn a_difference_shrinks_by_e_in_one_mixing_time() {
    let time = |weight| Constants::of(&model("relu", weight)).unwrap().mixing_time();
    assert!((0.9_f64.powf(time(0.9)) - (-1.0_f64).exp()).abs() < 1e-12);
    assert_eq!([time(1.0), time(1.5)], [f64::INFINITY; 2]);
}

#[test]
fn models_of_another_form_are_refused() {
    let uneven = model("relu", 0.5).with_noise(Noise::gaussian(mat![[1.0, 0.0], [0.0, 2.0]]));
    for model in [model("exp", 0.5), model("sigmoid", 0.5), uneven.unwrap()] {
        assert!(matches!(Constants::of(&model), Err(TheoremError::Needs(_))));
    }
}
