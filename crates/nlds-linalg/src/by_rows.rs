//! Matrices as lists of rows, which is how files hold them. Use it with `#[serde(with)]`.

use faer::Mat;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Writes `matrix` as a list of rows.
pub fn serialize<S: Serializer>(matrix: &Mat<f64>, serializer: S) -> Result<S::Ok, S::Error> {
    crate::rows_of(matrix.as_ref()).serialize(serializer)
}

/// Reads a list of rows of one length.
pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Mat<f64>, D::Error> {
    let rows = Vec::<Vec<f64>>::deserialize(deserializer)?;
    let columns = rows.first().map_or(0, Vec::len);
    if rows.iter().any(|row| row.len() != columns) {
        return Err(D::Error::custom("the rows of a matrix differ in length"));
    }
    Ok(Mat::from_fn(rows.len(), columns, |i, j| rows[i][j]))
}
