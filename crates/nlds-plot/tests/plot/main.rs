//! What the pictures hold, read back from their markup.

use base64::prelude::{BASE64_STANDARD, Engine};
use nlds_plot::{Axis, Chart, HeatMap, PlotError, Series, Style};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn chart(y: Axis, points: impl IntoIterator<Item = (f64, f64)>) -> String {
    Chart::new(Axis::linear("x"), y).with(Series::new("", points)).svg().unwrap()
}

/// The heights of the points on each line in the palette's first colour.
fn heights(svg: &str) -> Vec<Vec<i32>> {
    let lines = svg.lines().filter(|line| line.contains("<polyline") && line.contains("#0072B2"));
    let height = |point: &str| point.split_once(',').map(|(_, y)| y.parse().unwrap());
    let points = lines.map(|line| line.rsplit('"').nth(1).unwrap());
    points.map(|points| points.split(' ').filter_map(height).collect()).collect()
}

#[test]
fn decades_are_evenly_spaced_on_a_log_axis() {
    let svg = chart(Axis::log("y"), [(0.0, 1e-6), (1.0, 1e-4), (2.0, 1e-2)]);
    let line = &heights(&svg)[0];
    assert!(line[0] > line[1] && (line[0] - 2 * line[1] + line[2]).abs() <= 1, "{line:?}");
    assert!(svg.contains("\n1e−5\n"));
}

#[test]
fn zero_is_labelled_as_zero() {
    for (low, high) in (1..30)
        .flat_map(|low| (1..30).map(move |high| (-0.37 * f64::from(low), 0.41 * f64::from(high))))
    {
        assert!(
            !chart(Axis::linear("y"), [(0.0, low), (1.0, high)]).contains("0.00000"),
            "{low} to {high}"
        );
    }
}

#[test]
fn a_missing_value_breaks_the_line() {
    let points = [1.0, 2.0, f64::NAN, 3.0, 4.0, 5.0].into_iter().zip(0..);
    let svg = chart(Axis::linear("y"), points.map(|(y, x)| (f64::from(x), y)));
    assert_eq!(heights(&svg).iter().map(Vec::len).collect::<Vec<_>>(), [2, 3]);
}

#[test]
fn a_long_series_stays_small_and_keeps_its_spike() {
    let value = |x: f64| if x == 54_321.0 { 100.0 } else { x.sin() };
    let svg = chart(Axis::linear("y"), (0..200_000).map(f64::from).map(|x| (x, value(x))));
    assert!(svg.len() < 30_000, "{} bytes", svg.len());
    let line = &heights(&svg)[0];
    assert_eq!(line.iter().filter(|&&height| height < line[0] / 2).count(), 1);
}

#[test]
fn labels_stay_text() {
    let label = "<script>&\u{1}";
    let chart = Chart::new(Axis::linear(label), Axis::log(label)).with(Series::new(label, []));
    let map = HeatMap::new([label], [label], vec![1.0]).unwrap();
    for (svg, count) in [(chart.svg().unwrap(), 3), (map.svg().unwrap(), 2)] {
        assert_eq!(svg.matches("&lt;script&gt;&amp;").count(), count);
        assert!(!svg.contains("<script") && !svg.contains('\u{1}'));
    }
}

#[test]
fn a_heat_map_runs_from_blue_through_white_to_red() {
    let map = HeatMap::new(["a", "b"], ["c", "d"], vec![-3.0, 0.0, 3.0, f64::NAN]).unwrap();
    let svg = map.svg().unwrap();
    let encoded = svg.split("base64,").nth(1).and_then(|rest| rest.split('"').next()).unwrap();
    let mut png = png::Decoder::new(std::io::Cursor::new(BASE64_STANDARD.decode(encoded).unwrap()));
    png.set_transformations(png::Transformations::EXPAND);
    let mut pixels = [0; 12];
    png.read_info().unwrap().next_frame(&mut pixels).unwrap();
    assert_eq!(pixels, [33, 102, 172, 255, 255, 255, 190, 70, 10, 160, 160, 160]);
    assert!(matches!(HeatMap::new(["a"], ["b"], vec![1.0, 2.0]), Err(PlotError::Shape)));
}

#[test]
fn a_large_heat_map_stays_small() {
    let names: Vec<String> = (0..200).map(|index| format!("x{index}")).collect();
    let values = (0..40_000).map(|index| f64::from(index).powi(2).sin()).collect();
    let svg = HeatMap::new(&names, &names, values).unwrap().svg().unwrap();
    assert!(svg.len() < 70_000, "{} bytes", svg.len());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), ..ProptestConfig::default() })]

    #[test]
    fn any_numbers_can_be_drawn(
        points in prop::collection::vec((prop::num::f64::ANY, prop::num::f64::ANY), 0..5),
        style in prop::sample::select(&[Style::Line, Style::Dashed, Style::LineAndPoints][..]),
        log: bool,
    ) {
        let band = points.iter().map(|&(x, y)| (x, y, y * (1.0 + 1e-10)));
        let series = Series::new("s", points.clone()).band(band).style(style);
        let y = if log { Axis::log("y") } else { Axis::linear("y") };
        let svg = Chart::new(Axis::linear("x"), y).with(series).svg().unwrap();
        prop_assert!(!svg.contains("NaN") && !svg.contains("inf") && svg.len() < 60_000);
    }
}
