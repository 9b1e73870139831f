use nlds_eval::*;
use nlds_model::{mat, squared_distance};
use nlds_offline::Offline;
use nlds_sim::System;
use rayon::prelude::*;

use crate::support::*;

#[test]
fn the_true_link_and_lags_are_found_in_45_of_50_systems() {
    let found = |&seed: &u64| {
        let link = ["identity", "leaky-relu:0.5", "tanh", "exp", "sigmoid"][seed as usize % 5];
        let lags = 1 + seed as usize % 3;
        let data = lagged_system(link, lags, seed).simulate(4_000, seed).unwrap();
        let selection =
            Search { link: None, auto_lags: true, ..Search::default() }.run(&data).unwrap();
        let chosen = &selection.candidates[selection.chosen];
        let right = chosen.link.to_string().split(':').next() == link.split(':').next()
            && chosen.design.lags == lags;
        if !right {
            println!(
                "{link} with {lags} lags was taken for {} with {}",
                chosen.link, chosen.design.lags
            );
        }
        right
    };
    let count = (0..50).into_par_iter().filter(found).count();
    println!("found {count} of 50");
    assert!(count >= 45);
}

#[test]
fn the_criteria_are_statsmodels() {
    let (data, _) = macro_var();
    for (criterion, expected) in
        [Criterion::Bic, Criterion::Aic].into_iter().zip(oracle("criteria"))
    {
        let selection = Search { auto_lags: true, criterion: Some(criterion), ..Search::default() }
            .run(&data)
            .unwrap();
        assert_eq!((selection.candidates.len(), selection.samples), (12, 191));
        for (candidate, expected) in selection.candidates.iter().zip(expected) {
            assert!((candidate.value.clone().unwrap() - expected).abs() < 1e-8);
        }
    }
}

#[test]
fn the_lasso_finds_a_sparse_network() {
    for link in ["identity", "leaky-relu:0.5"] {
        let entry = |i: usize, j: usize| {
            [(1, 0.5), (7, -0.4)]
                .iter()
                .find(|(gap, _)| (i + gap) % 60 == j)
                .map_or(0.0, |edge| edge.1)
        };
        let system =
            System::from_matrix(link.parse().unwrap(), Mat::from_fn(60, 60, entry)).unwrap();
        let data = system.simulate(400, 1).unwrap();
        let error = |estimator: Offline| {
            squared_distance(
                estimator.fit(&data).unwrap().model.weights().subcols(0, 60),
                system.model().weights(),
            )
        };
        let search = Search { link: link.parse().ok(), lasso: None, ..Search::default() };
        let ratio = error(search.run(&data).unwrap().estimator())
            / error(Offline::new(link.parse().unwrap()));
        println!("{link}: the lasso has {ratio:.3} of the plain error");
        assert!(ratio < 1.0 / 3.0);
    }
}

#[test]
fn an_odd_polynomial_is_found_past_a_useless_degree() {
    let duffing =
        model("identity", 0, Design { degree: 3, ..Design::paper() }, mat![[1.2, 0.0, -0.5]]);
    let data = System::new(duffing)
        .with_noise(Default::default(), 0.2)
        .unwrap()
        .simulate(4_000, 1)
        .unwrap();
    for criterion in [Criterion::Bic, Criterion::Holdout] {
        let search = Search {
            auto_lags: true,
            auto_degree: true,
            criterion: Some(criterion),
            ..Search::default()
        };
        let selection = search.run(&data).unwrap();
        let design = &selection.candidates[selection.chosen].design;
        assert_eq!((design.lags, design.degree), (1, 3));
    }
}

#[test]
fn whole_trials_are_held_out_and_short_ones_limit_the_lags() {
    let data =
        lagged_system("identity", 1, 1).simulate(109, 1).unwrap().with_trials((0..110).step_by(11));
    let selection =
        Search { auto_lags: true, criterion: Some(Criterion::Holdout), ..Search::default() }
            .run(&data)
            .unwrap();
    // Three lags leave 8 samples in each of 10 trials, and 56 is as near to 60 as a split can come.
    assert_eq!((selection.candidates.len(), selection.samples), (3, 24));
}

#[test]
fn data_that_supports_nothing_is_an_error() {
    let data = Trajectory::from_rows(&[1.0, 2.0, 4.0, 3.0], 2).unwrap();
    assert!(matches!(
        Search { link: None, ..Search::default() }.run(&data),
        Err(EvalError::NoCandidate(_))
    ));
}

#[test]
fn counts_near_zero_get_a_model_that_forecasts_counts() {
    let saturating = lagged_system("tanh", 1, 1).simulate(2_000, 1).unwrap();
    let counts: Vec<f64> =
        saturating.values().iter().map(|x| (4.0 * x + 5.0).round().max(0.0)).collect();
    let data = Trajectory::from_rows(&counts, 3).unwrap();
    let model = Search { link: None, ..Search::default() }
        .run(&data)
        .unwrap()
        .estimator()
        .fit(&data)
        .unwrap()
        .model;
    assert_eq!(model.family().unwrap(), Family::Poisson);
}

#[test]
fn a_given_family_limits_the_links_and_is_kept_in_the_fit() {
    // Counts far from zero, for which a search with no family takes the identity.
    let linear = lagged_system("identity", 1, 1).simulate(2_000, 1).unwrap();
    let counts: Vec<f64> = linear.values().iter().map(|x| (4.0 * x + 50.0).round()).collect();
    let data = Trajectory::from_rows(&counts, 3).unwrap();
    let search = |family| Search { link: None, family, ..Search::default() }.run(&data);
    let family = |selection: &Selection| selection.estimator().fit(&data).unwrap().model.family();
    assert_eq!(family(&search(None).unwrap()), Some(Family::Gaussian));
    let poisson = search(Some(Family::Poisson)).unwrap();
    assert!(poisson.candidates.iter().all(|candidate| candidate.link.range().0 == 0.0));
    assert_eq!(family(&poisson), Some(Family::Poisson));
    let refusal = search(Some(Family::Bernoulli)).unwrap_err().to_string();
    assert!(refusal.contains("bernoulli noise cannot give"), "{refusal}");
}

#[test]
fn precise_data_gives_the_exact_slope_and_no_polynomial_to_make_up_for_it() {
    for slope in ["0.01", "0.3", "0.61", "0.93"] {
        let link = format!("leaky-relu:{slope}");
        let design = Design { input_lags: Some(0..=0), ..Design::paper() };
        let system = System::new(model(&link, 1, design.clone(), mat![[0.6, 1.0]]));
        let inputs = lagged_system("identity", 1, 1).simulate(1_000, 1).unwrap();
        let precise = system.with_noise(Default::default(), 1e-4).unwrap();
        let data = precise.simulate_with_inputs(2_000, &inputs.values()[..2_000], 1).unwrap();
        let search = Search { link: None, auto_degree: true, design, ..Search::default() };
        for search in [Search { ridge: None, ..search.clone() }, search] {
            let selection = search.run(&data).unwrap();
            let chosen = &selection.candidates[selection.chosen];
            assert_eq!((chosen.link.to_string(), chosen.design.degree), (link.clone(), 1));
        }
    }
}

#[test]
fn a_link_does_not_hide_an_exact_polynomial() {
    let step = |&[x, y]: &[f64; 2]| Some([1.0 - 1.4 * x * x + 0.3 * y, x]);
    let orbit = std::iter::successors(Some([0.1, 0.1]), step).skip(50).take(1_000);
    let values: Vec<f64> = orbit.map(|point| point[0]).collect();
    let search = Search { link: None, auto_lags: true, auto_degree: true, ..Search::default() };
    let selection = search.run(&Trajectory::from_rows(&values, 1).unwrap()).unwrap();
    let Candidate { link, design, .. } = &selection.candidates[selection.chosen];
    assert!(link.is_identity() && (design.lags, design.degree) == (2, 2));
}

#[test]
fn the_lassos_network_does_not_depend_on_units() {
    let system = System::from_matrix(Link::identity(), Mat::<f64>::identity(12, 12) * 0.6).unwrap();
    let data = system.simulate(150, 1).unwrap();
    let units = (-6..6).map(|power| 3.0_f64.powi(power)).cycle();
    let scaled: Vec<f64> = data.values().iter().zip(units).map(|(x, unit)| x * unit).collect();
    let network = |data: &Trajectory<'_>| {
        let selection = Search { lasso: None, ..Search::default() }.run(data).unwrap();
        let model = selection.estimator().fit(data).unwrap().model;
        Vec::from_iter((0..144).filter(|at| model.weights()[(at / 12, at % 12)] != 0.0))
    };
    let edges = network(&data);
    assert!(edges.len() < 72 && (0..12).all(|state| edges.contains(&(13 * state))));
    assert_eq!(network(&Trajectory::from_rows(&scaled, 12).unwrap()), edges);
}

#[test]
fn racing_on_a_long_record_keeps_a_lag_that_only_all_the_rows_show() {
    // A second lag of 0.008 has a t statistic of 1.1 in a twenty-fourth of the rows, and of 5.7 in all.
    let noise = nlds_sim::System::rand_bimod(1, 1e-9, nlds_eval::Link::identity(), 1).unwrap();
    let mut values = noise.simulate(500_000, 2).unwrap().into_values();
    (2..values.len()).for_each(|at| values[at] += 0.5 * values[at - 1] + 0.008 * values[at - 2]);
    let data = nlds_eval::Trajectory::from_rows(&values, 1).unwrap();
    let found = Search { link: None, auto_lags: true, ..Search::default() }.run(&data).unwrap();
    let chosen = &found.candidates[found.chosen];
    assert_eq!((chosen.design.lags, chosen.link.is_identity()), (2, true));
}

#[test]
fn a_refractory_bin_does_not_end_the_search() {
    // No neuron fires twice running, and the first excites the second two steps later.
    let weights = mat![[-40.0, 0.0, 0.0, 0.0, -2.0], [0.0, -40.0, 2.0, 0.0, -2.0]];
    let neurons = model("sigmoid", 0, Design { lags: 2, ..Design::default() }, weights);
    let system = System::new(neurons).with_noise(nlds_sim::NoiseLaw::Bernoulli, 1.0).unwrap();
    let data = system.simulate(5_000, 1).unwrap();
    let search = Search { link: Some(Link::sigmoid()), auto_lags: true, ..Search::default() };
    let fit = search.run(&data).unwrap().estimator().fit(&data).unwrap();
    assert_eq!(fit.model.longest_lag(), 2);
    assert_eq!(fit.unbounded, [(0, 0), (1, 1)]);
}
