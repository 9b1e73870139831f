//! One model for all the partitions.

use std::time::Instant;

use nlds_io::partitioned::{Arrangement, Excerpt, Place};
use nlds_io::{Data, LATEST_VALUES};
use nlds_model::{Coupling, Extent, Offset, Regressors};
use nlds_offline::MOST_EXTRA_LAGS;

use super::source::ClusterSource;
use super::worker::Task;
use super::{Distributed, refuse};
use crate::dataset::{Loaded, check_outputs};
use crate::fit::{Reading, fit_candidate, save};
use crate::{FitResult, FitSpec, Observer, Result};

/// Rows beyond the lags that a partition needs: one for a difference, and one to tell whether its
/// first segment has begun before it.
pub(super) const SPARE_ROWS: usize = 2;

/// As [`fit`](crate::fit()), for a lag model that `spec` names. Its checks see the latest rows.
pub fn fit(
    data: Distributed<'_>,
    spec: &FitSpec,
    observer: &dyn Observer,
) -> Result<FitResult<'static>> {
    spec.check()?;
    let model = &spec.model;
    refuse(&[
        ("by", spec.data.is_by_series()),
        ("rows", spec.data.rows.is_some()),
        ("hidden", model.hidden.is_some()),
        ("free_run", model.free_run),
        ("auto", model.has_auto()),
        ("sensor_noise", model.sensor_noise),
        ("terms", model.terms.is_some()),
        ("coupling", model.coupling == Some(Coupling::Shared)),
    ])?;
    check_outputs(std::iter::empty(), &[&spec.output, &spec.report])?;

    let (start, options) = (Instant::now(), spec.read_options());
    let most_lag = options.longest_lag + MOST_EXTRA_LAGS;
    let (schema, Arrangement { places, report, trial_ids }) =
        data.arrange(&options, most_lag + SPARE_ROWS, observer)?;
    let (recorded, width) = (schema.columns(), schema.columns().width());
    let mut candidate = model.search_among(recorded, || trial_ids)?.fixed();
    candidate.relative_lasso = spec.estimator.lasso_relative;
    let regressors =
        Regressors::new(&recorded.preprocessed(&candidate.preprocessing)?, &candidate.design)?;

    let first_latest =
        (report.rows as usize).saturating_sub((LATEST_VALUES / width).max(4 * most_lag));
    let latest = |place: &Place| (place.first_row + place.rows).saturating_sub(first_latest);
    let parts = places.iter().map(|(index, place)| (*index, (place, latest(place))));
    let joined: Vec<(Extent, Excerpt)> =
        data.ask(&Task::Join { regressors: regressors.clone() }, parts)?;
    let (extents, excerpts): (Vec<_>, Vec<_>) = joined.into_iter().unzip();
    let offsets = places.iter().map(|(index, place)| {
        let rows = place.first_row - place.carried.len() / width;
        (*index, Offset { samples: 0, rows, trials: place.trial })
    });
    let source = ClusterSource::new(data, regressors, most_lag, offsets.zip(extents));

    let (trajectory, files) = (Excerpt::join(excerpts, recorded)?, vec![report]);
    let conventions = options.conventions.remembering(&files);
    let (times, trials, cuts) = Default::default();
    let rows = Loaded::Read(Data { trajectory, files, times, trials, cuts });
    let reading =
        Reading { rows, whole: Some(&source), conventions, seconds: start.elapsed().as_secs_f64() };
    save(fit_candidate(reading, &candidate, spec, observer)?, spec)
}
