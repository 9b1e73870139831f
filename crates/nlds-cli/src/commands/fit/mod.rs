//! `nlds fit`

mod estimator;

use std::io::Write;
use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use nlds_eval::{Diagnostics, Selection};
use nlds_io::{Data, ModelFile, Output};
use nlds_model::{Design, Link, Samples, Trajectory};
use nlds_offline::{Iteration, Offline, Penalty, StepKind};
use serde_json::{Value, json};

use self::estimator::EstimatorFlags;
use crate::data::{self, DataFlags};
use crate::flags::ModelFlags;
use crate::report;
use crate::summary::{self, Section, duration};
use crate::terminal::{Terminal, progress};

const EXAMPLES: &str = "\
Examples:
  nlds fit macrodata.csv --states infl,unemp,tbilrate --lags 2
  nlds fit counts.csv --link auto --lags auto --ridge auto -o model.json --report report.html
  nlds fit rig.csv --states y --inputs u --lags 2 --degree 3 --rows :60000 -o model.json";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Fit {
    /// Delimited text, perhaps gzipped, or .npy, with a row per time step; - is standard input
    #[arg(required = true, value_name = "DATA")]
    paths: Vec<PathBuf>,

    /// Save the model here
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Write one self-contained HTML page about the fit
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,

    #[command(flatten)]
    data: DataFlags,

    #[command(flatten)]
    model: ModelFlags,

    #[command(flatten)]
    estimator: EstimatorFlags,
}

/// Everything that a fit found.
struct Findings {
    data: Data,
    selection: Option<Selection>,
    penalty: Penalty,
    fit: nlds_offline::Fit,
    /// Each iteration's stage and relative change, if a report is to show them.
    trace: Vec<(StepKind, f64)>,
    diagnostics: Option<Diagnostics>,
    seconds: [f64; 2],
}

impl Fit {
    pub fn run(self, terminal: Terminal) -> anyhow::Result<()> {
        let piped = terminal.is_taken_by(self.output.as_deref())?
            | terminal.is_taken_by(self.report.as_deref())?;
        self.estimator.check(&self.model)?;
        nlds_io::check_outputs(
            &self.paths,
            &self.output.iter().chain(&self.report).collect::<Vec<_>>(),
        )?;
        let options = self.data.for_design(&self.model.design());
        let findings = self.learn(&options)?;

        // Whatever can fail is done before any earlier file is replaced.
        let page = self.report.as_ref().map(|path| {
            let subject = report::Subject {
                data: &findings.data,
                model: &findings.fit.model,
                trace: &findings.trace,
                diagnostics: findings.diagnostics.as_ref(),
            };
            let mut page = Output::create(path)?;
            page.write_all(report::page(&subject, self.sections(&findings, 60))?.as_bytes())?;
            anyhow::Ok(page)
        });
        let page = page.transpose()?;
        if let Some(path) = &self.output {
            ModelFile { model: findings.fit.model.clone(), conventions: options.conventions }
                .save(path)?;
        }
        page.map(Output::commit).transpose()?;
        if !piped {
            terminal.show(|| self.json(&findings), || self.sections(&findings, 10))?;
        }
        Ok(())
    }

    fn learn(&self, options: &nlds_io::ReadOptions) -> anyhow::Result<Findings> {
        let (spinner, start) = (progress("reading", None), Instant::now());
        let data = nlds_io::load(&self.paths, options)?;
        let read = start.elapsed().as_secs_f64();

        let selection = self.select(&data.trajectory, |tried| {
            spinner.set_message(format!("choosing: {tried} candidates tried"))
        })?;
        let (link, design, penalty) = self.choices(selection.as_ref());
        let samples = Samples::new(&data.trajectory, &design)?;
        let weights = samples.regressors().states() * samples.regressors().count();
        let errors = spinner.suspend(|| self.estimator.errors(weights, penalty));
        let estimator =
            Offline::new(link).penalty(penalty).family(self.model.family).errors(errors);
        let estimator = self.estimator.configure(estimator);

        spinner.set_message("fitting");
        let mut trace = Vec::new();
        let fit = if self.report.is_some() {
            estimator.fit_observed(&samples, |step: Iteration<'_>| {
                trace.push((step.stage, step.change))
            })?
        } else {
            estimator.fit_samples(&samples)?
        };
        let seconds = [read, start.elapsed().as_secs_f64() - read];

        spinner.set_message("checking");
        let checked = self.report.is_some() || !self.estimator.wants_only_weights();
        let diagnostics =
            checked.then(|| nlds_eval::diagnose(&fit.model, &data.trajectory)).transpose()?;
        Ok(Findings { data, selection, penalty, fit, trace, diagnostics, seconds })
    }

    fn select(
        &self,
        data: &Trajectory<'_>,
        show: impl Fn(usize),
    ) -> anyhow::Result<Option<Selection>> {
        let Some(mut search) = self.model.search() else { return Ok(None) };
        search.criterion = self.estimator.criterion();
        let mut tried = 0;
        let observer = |_: &_| {
            tried += 1;
            show(tried);
        };
        Ok(Some(search.run_observed(data, observer)?))
    }

    fn choices(&self, selection: Option<&Selection>) -> (Link, Design, Penalty) {
        if let Some(chosen) = selection.map(|selection| &selection.candidates[selection.chosen]) {
            return (chosen.link.clone(), chosen.design.clone(), chosen.penalty);
        }
        let [ridge, lasso] =
            [&self.model.ridge, &self.model.lasso].map(|strength| strength.fixed().unwrap_or(0.0));
        (
            self.model.link.fixed().unwrap_or_else(Link::identity),
            self.model.design(),
            Penalty { ridge, lasso },
        )
    }

    fn sections(&self, findings: &Findings, most_candidates: usize) -> Vec<Section> {
        let Findings { data, selection, penalty, fit, diagnostics, seconds, .. } = findings;
        let ending = if fit.converged() { "converged" } else { "stopped as asked, NOT converged," };
        let penalty = (!penalty.is_none()).then(|| {
            format!(
                "ridge {}, lasso {}; a penalty biases the weights, so they have no standard errors",
                penalty.ridge, penalty.lasso
            )
        });
        let model =
            summary::model::section(&fit.model, &fit.dropped_names()).lines(penalty).line(format!(
                "{} {ending} after {} passes; read in {}, fitted in {}",
                self.estimator.name(),
                fit.passes,
                duration(seconds[0]),
                duration(seconds[1]),
            ));
        let weights = match &fit.inference {
            Some(inference) => {
                summary::inference::weights(&fit.model, inference, self.estimator.level)
            }
            None => summary::model::weights("Weights", &fit.model),
        };
        let sections = [
            Some(data::section(&data.files, fit.samples, fit.segments)),
            selection
                .as_ref()
                .map(|selection| summary::selection::section(selection, most_candidates)),
            Some(model),
            Some(weights),
            fit.inference
                .as_ref()
                .and_then(|inference| summary::inference::drivers(&fit.model, inference)),
            diagnostics.as_ref().map(summary::diagnostics::section),
        ];
        sections.into_iter().flatten().collect()
    }

    fn json(&self, findings: &Findings) -> Value {
        let Findings { data, selection, penalty, fit, diagnostics, seconds, .. } = findings;
        summary::merge([
            summary::model::json(&fit.model),
            json!({
                "samples": fit.samples,
                "segments": fit.segments,
                "dropped": fit.dropped_names(),
                "method": self.estimator.name(),
                "ridge": penalty.ridge,
                "lasso": penalty.lasso,
                "converged": fit.converged(),
                "passes": fit.passes,
                "seconds": { "read": seconds[0], "fit": seconds[1] },
                "data": data::json(&data.files),
            }),
            summary::inference::json(&fit.model, fit.inference.as_ref(), self.estimator.level),
            summary::selection::json(selection.as_ref()),
            summary::diagnostics::json(diagnostics.as_ref()),
        ])
    }
}
