use crate::support::*;

fn rows(table: &str) -> Vec<Vec<f64>> {
    table
        .lines()
        .skip(1)
        .map(|line| line.split(',').map(|cell| cell.parse().unwrap()).collect())
        .collect()
}

#[test]
fn a_given_matrix_runs_from_a_given_state() {
    let folder = Folder::new().with("a.csv", "1,2\n0,-1\n");
    let table = folder
        .text("simulate --matrix a.csv --link leaky-relu:0.5 --sigma 0 --start -1,4 --steps 2");
    assert!(table.starts_with("x1,x2\n"));
    assert_eq!(rows(&table), [[-1.0, 4.0], [7.0, -2.0], [3.0, 2.0]]);
}

#[test]
fn the_saved_truth_gives_the_same_run_in_either_format() {
    let folder = Folder::new();
    folder.text("simulate --dim 3 --steps 200000 --seed 4 -o path.npy --truth true.json");
    folder.text("simulate --model true.json --steps 200000 --seed 4 -o path.csv");
    let table = rows(&folder.read("path.csv"));
    assert_eq!((table.len(), &table[0]), (200_001, &vec![0.0; 3]));
    assert_eq!(folder.json("fit path.npy")["weights"], folder.json("fit path.csv")["weights"]);
}

#[test]
fn a_run_that_fails_keeps_the_earlier_file() {
    let folder = Folder::new().with("two.csv", "2\n").with("path.csv", "earlier");
    folder.refuses("simulate --matrix two.csv --sigma 0 --start 1 -o path.csv", 1, "step 1024");
    folder.refuses("simulate --noise poisson -o path.csv", 1, "exp, softplus or relu");
    folder.refuses("simulate --noise student-t:2 -o path.csv", 2, "above 2");
    folder.refuses("simulate --json", 2, "-o");
    assert_eq!(folder.read("path.csv"), "earlier");
}
