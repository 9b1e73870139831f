//! Particular ways of laying out a table and writing its numbers.

use nlds_io::{Decimal, Reason, Role};

use crate::support::*;

#[test]
fn every_layout_gives_the_same_numbers() {
    let layouts = [
        ("a,b", "sep=;\na;b\n1,5;-2\n3;4,25\n0,5;6\n"),
        ("a,b", "a|b\r1.5|-2\r3|4.25\r0.5|6"),
        ("a,b", "a,b\r\r\n1.5,-2\r\r\n3,4.25\r\r\n0.5,6\r\r\n"),
        ("a,b", "a,b\n\n1.5,-2\n\n3,4.25\n\n0.5,6\n\n"),
        ("a,b", "```csv\na,b\n1.5,-2\n# a remark, \"unclosed\n3,4.25\n0.5,6\n```\n"),
        ("a,b", "Rig 7, north wall\n\na,b\nkg,m/s2\n1.5,-2\n3,4.25\n0.5,6\nSource: the lab\n"),
        ("a,b", "Rate,100,\nsite,a,b\nx,1.5,-2\ny,3,4.25\nz,0.5,6\nTotal,5,8.25\n"),
        (
            "a,b",
            "Details,Values,\nsite,a,b\n\"x\n\"\"1\"\", 2\",1.5,-2\n5\" pipe,3,4.25\n#3,0.5,6\n",
        ),
        ("a,b", "Model,DSO\nInterval,0.001\nPoints,3\na,b\n1.5,-2\n3,4.25\n0.5,6\n"),
        ("a,b", "Gain,2,3\nt,a,b\n0,1.5,-2\n1,3,4.25\n2,0.5,6\n"),
        ("a,b", "| a | b |\n|---|---|\n| 1.5 | -2 |\n| 3 | 4.25 |\n| 0.5 | 6 |\n"),
        (
            "a,b",
            "when,a,b\n1 Mai 2024 10:00,1.5,-2\n2 Mai 2024 10:00,3,4.25\n3 Mai 2024 10:00,0.5,6\n",
        ),
        ("a,b", "# a b\n1.5 -2\n3 4.25\n0.5 6\n"),
        ("a,b", "\"a\" \"b\"\n\"1\" 1.5 -2\n\"2\" 3 4.25\n\"3\" 0.5 6\n"),
        ("a,b", "Unnamed: 0,a,b\n7,1.5,-2\n2,3,4.25\n4,0.5,6\n"),
        ("a,b", "a, b\n1.5, \"-2\"\n3 , 4.25\n0.5, 6 \n"),
        ("a,b", "a,b\n１.５,−2\n3,4.25D+00\n.5,+6\n"),
        ("a,b", "a,b\n$1.50,(2)\n$3.00,4.25\n$0.50,6\n"),
        ("a,b", "a\tb\n1,5 kg\t2-\n3 kg\t4,25\n0,5 kg\t6\n"),
        ("a (s),b [m]", "a (s) b [m]\n1,5 -2\n3 4,25\n0,5 6\n"),
        ("a.1,a.2", "a,a\n1.5,-2\n3,4.25\n0.5,6\n"),
        ("inf,Na", "inf,Na\n1.5,-2\n3,4.25\n0.5,6\n"),
        ("2019,2020", "date,2019,2020\n2024-01-01,1.5,-2\n2024-01-02,3,4.25\n2024-01-03,0.5,6\n"),
        ("x1,x2", "0,1\n1.5,-2\n3,4.25\n0.5,6\n"),
        ("x1,x2", ",0,1\n0,1.5,-2\n1,3,4.25\n2,0.5,6\n"),
        ("x1,x2", "# Source: rig\n1.5 -2\n3\t4.25\n0.5   6\n\x1a"),
        ("x1,x2", "My data\n1.5,-2\n3,4.25\n0.5,6\n"),
    ];
    for (states, text) in layouts {
        let data = read(text, &defaults());
        assert_eq!(data.trajectory.columns().states(), names(states), "{text}");
        assert_eq!(data.trajectory.values(), [1.5, -2.0, 3.0, 4.25, 0.5, 6.0], "{text}");
        assert_eq!(segments(&data), [(0, 3)], "{text}");
    }
}

#[test]
fn thousands_marks_follow_the_evidence() {
    for text in [
        "a,b\n\"1,234\",0.5\n987,1\n",
        "a;b\n1.234;0,5\n987;1\n",
        "a;b\n1\u{a0}234;0,5\n987;1\n",
        "a;b\n1'234;0.5\n987;1\n",
        "a\tb\n1,234\t0.5\n987\t1\n",
    ] {
        assert_eq!(
            read(text, &defaults()).trajectory.values(),
            [1234.0, 0.5, 987.0, 1.0],
            "{text}"
        );
    }
    let open = "a;b\n1.234;5\n987;1\n";
    refusal(open, &defaults(), &["line 2", "\"1.234\"", "`decimal"]);
    for (decimal, value) in [(Decimal::Point, 1.234), (Decimal::Comma, 1234.0)] {
        let data = read(open, &options(|o| o.conventions.dialect.decimal = Some(decimal)));
        assert_eq!(data.trajectory.values()[0], value);
    }
}

#[test]
fn one_column_of_decimal_commas_is_not_two() {
    assert_eq!(read("x\n1,5\n2,25\n0,5\n", &defaults()).trajectory.values(), [1.5, 2.25, 0.5]);
}

#[test]
fn spaces_between_whole_numbers_part_columns() {
    assert_eq!(
        read("7 120\n3 455\n9 310\n", &defaults()).trajectory.values(),
        [7., 120., 3., 455., 9., 310.]
    );
}

#[test]
fn rising_whole_numbers_over_fractions_may_be_names() {
    let text = format!("400,410\n{}", "0.5,1.25\n".repeat(12));
    refusal(&text, &defaults(), &["line 1:", "`header"]);
    let data = read(&text, &options(|o| o.conventions.dialect.header = Some(true)));
    assert_eq!(data.trajectory.columns().states(), ["400", "410"]);
}

#[test]
fn a_leading_zero_may_be_a_header_or_a_value() {
    let text = "0\n0.5\n0.25\n";
    refusal(text, &defaults(), &["`header"]);
    let values = |header| {
        read(text, &options(|o| o.conventions.dialect.header = Some(header)))
            .trajectory
            .into_values()
    };
    assert_eq!(values(true), [0.5, 0.25]);
    assert_eq!(values(false), [0.0, 0.5, 0.25]);
}

#[test]
fn names_match_despite_case_accents_and_spaces() {
    let asked =
        options(|o| (o.states, o.inputs) = (Some(names("temperature,a")), names("flow_rate")));
    let data = read("Flow Rate ,A,a, TEMPE\u{301}RATURE\n1,2,3,4\n8,7,6,5\n", &asked);
    assert_eq!(data.trajectory.columns().names(), names("temperature,a,flow_rate"));
    assert_eq!(data.trajectory.values(), [4.0, 3.0, 1.0, 5.0, 6.0, 8.0]);
}

#[test]
fn an_older_encoding_can_be_named() {
    let latin = options(|o| o.conventions.dialect.encoding = "windows-1252".parse().ok());
    assert_eq!(read(b"\xb0C\n1.5\n2\n", &latin).trajectory.columns().states(), ["°C"]);
}

#[test]
fn missing_values_and_empty_rows_cut_the_data() {
    let text =
        "a,b\n1,2\n2,3\n3,5\nNA,1\n4,4\n5,1\n2,2\n,\n7,1\n1,1\n5,-200.0\n3,3\n\n2,2\n3,?\n,\n\n";
    let data = read(text, &options(|o| o.conventions.missing = names("-200,?")));
    assert_eq!(segments(&data), [(0, 3), (4, 7), (8, 10), (11, 12), (13, 14)]);
    assert_eq!((data.files[0].rows, data.files[0].incomplete_rows), (15, 5));
}

#[test]
fn the_report_names_roles_and_lines_left_out() {
    let text = "Title\n\n,when,run,u,y,z,note,spare\n,,,V,m,m,,\n0,2024-01-01,a,1,2,3,hi,\n1,2024-01-02,a,4,5,6,ho,\n,,,,,,,\n";
    let asked = options(|o| {
        (o.states, o.inputs, o.conventions.trial) =
            (Some(names("y")), names("u"), Some("run".into()));
    });
    let report = read(text, &asked).files.remove(0);
    let roles: Vec<_> = report.columns.iter().map(|column| column.role).collect();
    use Role::*;
    assert_eq!(roles, [Index, Clock, Trial, Input, State, Unused, Text, Empty]);
    let lines: Vec<_> = report.left_out.iter().map(|l| (l.reason, l.count, l.first_line)).collect();
    assert_eq!(
        lines,
        [(Reason::Preamble, 2, Some(1)), (Reason::Units, 1, Some(4)), (Reason::Empty, 1, Some(7))]
    );
}

#[test]
fn a_column_that_starts_after_the_head_is_not_dropped() {
    let row = |t: usize| {
        format!("{},{}\n", t % 7, if t < 1500 { String::new() } else { (t % 5).to_string() })
    };
    let text = format!("a,late\n{}", (0..5000).map(row).collect::<String>());
    let data = load(&text, &defaults()).unwrap();
    assert_eq!(data.trajectory.columns().states(), ["a", "late"]);
    assert_eq!(segments(&data), [(1500, 5000)]);
    assert!(stream(&text, &defaults()).unwrap_err().to_string().contains("`states"));
}

#[test]
fn quoted_line_breaks_survive_any_block_boundary() {
    let row = |t: usize| format!("\"say \"\"{t}\"\",\n{t},1\n\",{}\n", t % 11);
    let data = read(format!("note,x\n{}", (0..60_000).map(row).collect::<String>()), &defaults());
    assert!(data.trajectory.values().iter().copied().eq((0..60_000).map(|t| f64::from(t % 11))));
}

#[test]
fn each_file_is_a_trial_with_the_first_ones_columns() {
    let files = [file("a,b\n1,2\n4,3\n2,2\n"), file("B;extra;A\n5;0;6\n8;0;7\n1;0;1\n")];
    let data = nlds_io::load(&files, &options(|o| o.rows = ":2".parse().unwrap())).unwrap();
    assert_eq!(data.trajectory.values(), [1.0, 2.0, 4.0, 3.0, 6.0, 5.0, 7.0, 8.0]);
    let trials: Vec<_> = nlds_model::Samples::segments_of(&data.trajectory)
        .map(|s| (s.rows.start, s.trial))
        .collect();
    assert_eq!(trials, [(0, 0), (2, 1)]);
}

#[test]
fn joined_files_break_at_the_second_header() {
    let data = read("a,b\n1,2\n4,3\n2,2\n0,7\na,b\n5,1\n3,3\n1,9\n", &defaults());
    assert_eq!(segments(&data), [(0, 4), (5, 8)]);
}

#[test]
fn future_inputs_need_no_states_trial_or_header() {
    let asked = options(|o| {
        (o.states, o.inputs, o.conventions.trial) =
            (Some(names("y")), names("u,v"), Some("run".into()));
    });
    for text in ["v,y,u\n2,,1\n4,,3\n", "1 2\n3 4\n", "day,u,v\n2024-01-02,3,4\n2024-01-01,1,2\n"] {
        assert_eq!(
            nlds_io::load_inputs(file(text), &asked).unwrap(),
            [1.0, 2.0, 3.0, 4.0],
            "{text}"
        );
    }
}

#[test]
fn a_row_of_totals_does_not_change_the_columns_roles() {
    let row = |at: u32| format!("{},{},{}\n", 2000 + at / 4, 1 + at % 4, at * at % 7);
    let table = format!("year,quarter,x\n{}", (0..24).map(row).collect::<String>());
    for foot in ["", "Total,60,47\n", "Sum,60,47\nMean,2.5,1.96\n"] {
        let data = read(format!("{table}{foot}"), &Default::default()).trajectory;
        assert_eq!((data.columns().names(), data.rows()), (&["x".to_owned()][..], 24), "{foot}");
    }
}
