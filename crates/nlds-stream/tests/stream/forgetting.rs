//! Half-lives.

use nlds_linalg::solve_positive;
use nlds_stream::*;

use crate::support::*;

fn learner(name: &str, half_life: f64) -> Learner {
    let online = Online::new(link(name)).design(driven_design()).method(forgetting(half_life));
    online.start(Columns::numbered(1, 1).unwrap()).unwrap()
}

#[test]
fn the_identity_link_gives_exponentially_weighted_least_squares() {
    for (rows, half_life) in [(150, 100.0), (5_000, 100.0), (20_000, 3_000.0)] {
        let values = driven(rows, |row, draw| (1.0 + row as f64 / rows as f64, draw));
        let (mut gram, mut cross) = (Mat::<f64>::zeros(3, 3), Mat::<f64>::zeros(3, 1));
        for row in 1..rows {
            let z = mat![[values[2 * row - 2]], [values[2 * row + 1]], [1.0]];
            let weight = 0.5_f64.powf((rows - 1 - row) as f64 / half_life);
            gram += &z * z.transpose() * weight;
            cross += &z * (values[2 * row] * weight);
        }
        let expected = solve_positive(gram.as_ref(), cross.as_ref()).unwrap();
        let mut learner = learner("identity", half_life);
        learner.push(&values).unwrap();
        assert_close(learner.estimate().unwrap().model.weights(), expected.transpose(), 1e-10);
    }
}

#[test]
fn a_change_of_system_is_followed_under_every_link() {
    for name in ["leaky-relu:0.5", "tanh:2", "softplus", "sigmoid", "exp"] {
        let (before, after) = (system(name, 2, 1), system(name, 2, 2));
        let online = Online::new(link(name)).design(Design::paper()).method(forgetting(5_000.0));
        let mut learner = online.start(Columns::numbered(2, 0).unwrap()).unwrap();
        for system in [&before, &after] {
            learner.push_trajectory(&system.simulate(60_000, 3).unwrap()).unwrap();
            let estimate = learner.estimate().unwrap();
            let error = squared_distance(estimate.model.weights(), system.model().weights());
            // Four weights, from about 14,000 samples' worth of events at worst.
            assert!(error < 0.01, "{name}: {error}");
        }
    }
}

#[test]
fn a_long_silence_does_not_blow_the_weights_up() {
    let active = driven(5_000, |_, draw| (2.0, draw));
    for name in ["identity", "leaky-relu:0.5", "tanh:9"] {
        let mut learner = learner(name, 500.0);
        learner.push(&active).unwrap();
        let before = learner.estimate().unwrap().model;
        learner.push(&vec![0.0; 4_000_000]).unwrap();
        for row in active.chunks(2).take(20) {
            let size = learner.estimate().unwrap().model.weights().norm_l2();
            assert!(size < 2.0 * before.weights().norm_l2(), "{name}: {size}");
            learner.push(row).unwrap();
        }
        learner.push(&active[40..]).unwrap();
        assert_close(learner.estimate().unwrap().model.weights(), before.weights(), 0.01);
    }
}

#[test]
fn an_input_that_only_jitters_keeps_its_weight() {
    let values = driven(200_000, |row, draw| (2.0, if row < 3_000 { draw } else { 1e-7 * draw }));
    let mut learner = learner("identity", 200.0);
    learner.push(&values).unwrap();
    let weight = learner.estimate().unwrap().model.weights()[(0, 1)];
    assert!((weight - 2.0).abs() < 0.05, "{weight}");
}

#[test]
fn a_wild_value_is_forgotten_too() {
    let mut values = driven(20_000, |_, draw| (2.0, draw));
    values[2 * 3_000 + 1] = 1e6;
    let mut learner = learner("identity", 200.0);
    learner.push(&values).unwrap();
    assert_close(learner.estimate().unwrap().model.weights(), mat![[0.5, 2.0, 0.0]].as_ref(), 0.02);
}
