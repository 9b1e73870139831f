//! The options of a fit, and the order of its stages.

use std::cell::Cell;
use std::collections::BTreeMap;

use nlds_model::{
    Coupling, Design, Family, Group, Link, ModelError, Objective, Regressors, Samples, Source,
    Trajectory,
};

use crate::group_fit::{self, GroupFit};
use crate::inference::EquationInference;
use crate::method::{Convergence, TOLERANCE};
use crate::minimum::Minimum;
use crate::problem::Problem;
use crate::progress::Progress;
use crate::regression::Regression;
use crate::shared::Stack;
use crate::{Errors, Fit, FitError, Iteration, Method, Penalty, Stop, solver};

/// From this many samples, a pass over them in memory is shared among threads.
const SHARED_SAMPLES: usize = 2048;

/// An offline estimator. By default it minimises the proxy loss, on one lag and an intercept.
#[derive(Clone, Debug, PartialEq)]
pub struct Offline {
    link: Link,
    links: BTreeMap<String, Link>,
    design: Design,
    method: Method,
    refine: bool,
    penalty: Penalty,
    is_lasso_relative: bool,
    allows_unbounded: bool,
    family: Option<Family>,
    errors: Errors,
    groups: Vec<Group>,
    convergence: Convergence,
}

impl Offline {
    /// The default estimator for `link`.
    pub fn new(link: Link) -> Self {
        Self {
            link,
            links: BTreeMap::new(),
            design: Design::default(),
            method: Method::default(),
            refine: false,
            penalty: Penalty::default(),
            is_lasso_relative: false,
            allows_unbounded: false,
            family: None,
            errors: Errors::None,
            groups: Vec::new(),
            convergence: Convergence { tolerance: TOLERANCE, max_iterations: None },
        }
    }

    /// Chooses the regressors.
    pub fn design(self, design: Design) -> Self {
        Self { design, ..self }
    }

    /// Gives the states with these names links of their own.
    pub fn links(self, links: BTreeMap<String, Link>) -> Self {
        Self { links, ..self }
    }

    /// Chooses the estimator.
    pub fn method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// Goes on from the proxy loss's minimiser to the squared loss's, by Gauss–Newton steps.
    ///
    /// Each residual is weighted by the noise family's variance. That is the efficient estimator,
    /// and is the same one for least squares, Poisson and logistic regression.
    pub fn refine(self, refine: bool) -> Self {
        Self { refine, ..self }
    }

    /// Adds a ridge or lasso penalty, which also allows more regressors than samples.
    pub fn penalty(self, penalty: Penalty) -> Self {
        Self { penalty, ..self }
    }

    /// Multiplies the lasso by each state's standard deviation, so that its units do not matter.
    pub fn relative_lasso(self, is_lasso_relative: bool) -> Self {
        Self { is_lasso_relative, ..self }
    }

    /// Gives a model even if some weights run off to infinity, as a refractory bin's does.
    ///
    /// They are listed in [`Fit::unbounded`], and the others are at their limits. By default such
    /// a fit is a [`FitError::NoMinimiser`], and one in which no weight stays finite always is.
    pub fn allow_unbounded(self, allows_unbounded: bool) -> Self {
        Self { allows_unbounded, ..self }
    }

    /// Fixes the noise family. `None`, the default, leaves it to [`Family::infer`].
    pub fn family(self, family: impl Into<Option<Family>>) -> Self {
        Self { family: family.into(), ..self }
    }

    /// Asks for standard errors and tests. There are none by default.
    pub fn errors(self, errors: Errors) -> Self {
        Self { errors, ..self }
    }

    /// Gives groups of states their own link, family and terms, in place of one for all.
    ///
    /// Each state must be in exactly one. The terms are places among the design's regressors.
    pub fn groups(self, groups: Vec<Group>) -> Self {
        Self { groups, ..self }
    }

    /// How close to the minimiser each state's weights must come, relative to their size on
    /// standardised regressors. The default is 10⁻⁶. Rounding may end the iterations sooner.
    pub fn tolerance(self, tolerance: f64) -> Self {
        Self { convergence: Convergence { tolerance, ..self.convergence }, ..self }
    }

    /// The iterations after which a fit that has not converged fails. A refinement has as many again.
    ///
    /// The default is 1,000, or 100,000 for the paper's two methods.
    pub fn max_iterations(self, limit: usize) -> Self {
        Self {
            convergence: Convergence { max_iterations: Some(limit), ..self.convergence },
            ..self
        }
    }

    /// Fits all of `data`.
    pub fn fit(&self, data: &Trajectory<'_>) -> Result<Fit, FitError> {
        self.fit_source(&Samples::new(data, &self.design)?)
    }

    /// Fits the samples of any `source`, such as [`Samples`], on its own regressors.
    pub fn fit_source(&self, source: &dyn Source) -> Result<Fit, FitError> {
        self.fit_checked(source, |_| true)
    }

    /// The same, where `passes` may see the fit before any standard errors, and spare their cost by
    /// failing it.
    pub fn fit_checked(
        &self,
        source: &dyn Source,
        mut passes: impl FnMut(&Fit) -> bool + Send,
    ) -> Result<Fit, FitError> {
        let mut run = || self.run(source, Progress::default(), &mut passes);
        // From within the pool, each pass finds the other threads still awake. A source that has
        // to be read may need the pool for that.
        let is_shared = !source.is_sequential() && source.extent().samples >= SHARED_SAMPLES;
        if is_shared { nlds_linalg::in_pool(run) } else { run() }
    }

    /// [`fit_source`](Self::fit_source), which shows `observer` each iteration.
    pub fn fit_observed(
        &self,
        source: &dyn Source,
        mut observer: impl FnMut(Iteration<'_>),
    ) -> Result<Fit, FitError> {
        self.run(source, Progress::observed(&mut observer), &mut |_| true)
    }

    fn run(
        &self,
        source: &dyn Source,
        mut progress: Progress<'_>,
        wants_errors: &mut dyn FnMut(&Fit) -> bool,
    ) -> Result<Fit, FitError> {
        self.check()?;
        let (regressors, passes) = (source.regressors(), Cell::new(0));
        let coupling = regressors.design().map_or(Coupling::Full, |design| design.coupling);
        let groups = self.groups_for(regressors, coupling)?;
        Group::membership(&groups, regressors)?;
        if coupling == Coupling::Shared && groups.len() > 1 {
            let stack = Stack::new(source, &groups)?;
            let (samples, group) = (stack.samples(), stack.group());
            let minimum =
                self.minimise(self.regression(&samples, &group, &passes)?, &mut progress)?;
            // Only the passes that found the weights and the noise are reported.
            let (passes, panel) = (passes.get(), GroupFit::new(&group, &minimum));
            let (fits, inference) = stack.split(&panel, self.infer(&minimum)?, source)?;
            return Ok(group_fit::join(source, &fits, self.penalty, passes)?
                .with_inference(self.errors, inference));
        }
        let minimise =
            |group| self.minimise(self.regression(source, group, &passes)?, &mut progress);
        let minima: Vec<_> = groups.iter().map(minimise).collect::<Result<_, _>>()?;
        let fits =
            Vec::from_iter(groups.iter().zip(&minima).map(|(group, at)| GroupFit::new(group, at)));
        let fit = group_fit::join(source, &fits, self.penalty, passes.get())?;
        if self.errors == Errors::None || !wants_errors(&fit) {
            return Ok(fit);
        }
        let inference =
            minima.iter().map(|minimum| self.infer(minimum)).collect::<Result<_, _>>()?;
        Ok(fit.with_inference(self.errors, inference))
    }

    fn regression<'a>(
        &self,
        source: &'a dyn Source,
        group: &'a Group,
        passes: &'a Cell<usize>,
    ) -> Result<Regression<'a>, FitError> {
        let family = if self.groups.is_empty() { self.family } else { Some(group.family) };
        family.unwrap_or_default().check_link(&group.link)?;
        Ok(Regression {
            source,
            span: 0..source.extent().samples,
            regressors: source.regressors().select(&group.terms)?,
            states: group.states.clone(),
            link: &group.link,
            family,
            penalty: self.penalty,
            is_lasso_relative: self.is_lasso_relative,
            keeps_bounded: self.allows_unbounded && self.method == Method::Accelerated,
            passes,
        })
    }

    fn infer(&self, minimum: &Minimum<'_>) -> Result<Option<Vec<EquationInference>>, FitError> {
        let is_wanted = self.errors != Errors::None && minimum.solution.stop == Stop::Converged;
        let infer = || {
            self.errors.infer(minimum, &|longer| self.minimise(longer, &mut Progress::default()))
        };
        is_wanted.then(infer).transpose()
    }

    /// The groups that were given, or else those that the links and the coupling call for.
    fn groups_for(
        &self,
        regressors: &Regressors,
        coupling: Coupling,
    ) -> Result<Vec<Group>, FitError> {
        if !self.groups.is_empty() {
            return Ok(self.groups.clone());
        }
        let (columns, family) = (regressors.columns(), Family::Gaussian);
        for name in self.links.keys() {
            let is_state = columns.position(name)? < regressors.states();
            is_state
                .then_some(())
                .ok_or(FitError::Conflict("an input has no link; name a state"))?;
        }
        let link = |state: usize| self.links.get(&columns.states()[state]).unwrap_or(&self.link);
        if coupling != Coupling::Full {
            let own = |(state, terms)| Group {
                states: vec![state],
                link: link(state).clone(),
                family,
                terms,
            };
            return Ok(regressors.own_terms().into_iter().enumerate().map(own).collect());
        }
        let mut groups: Vec<Group> = Vec::new();
        for state in 0..regressors.states() {
            match groups.iter_mut().find(|group| group.link == *link(state)) {
                Some(group) => group.states.push(state),
                None => groups.push(Group {
                    states: vec![state],
                    ..Group::whole(regressors, link(state).clone(), family)
                }),
            }
        }
        Ok(groups)
    }

    fn minimise<'a>(
        &self,
        regression: Regression<'a>,
        progress: &mut Progress<'_>,
    ) -> Result<Minimum<'a>, FitError> {
        let problem =
            Problem::new(regression, self.convergence, self.method == Method::Accelerated)?;
        let mut solution = solver::solve(&problem, self.method, progress)?;
        let mut objective = Objective::Proxy;
        if self.refine && !problem.preconditioner.family.is_canonical(problem.regression.link) {
            (solution, objective) =
                (solver::refine(&problem, solution, progress)?, Objective::Deviance);
        }
        let parameters = problem.parameters(solution.weights.as_ref());
        let noise = solution.residuals(&problem)?.noise(parameters);
        Ok(Minimum { problem, objective, solution, parameters, noise })
    }

    /// Refuses options that are out of range or do not go together, as any fit would.
    pub fn check(&self) -> Result<(), FitError> {
        self.penalty.check()?;
        let Convergence { tolerance, max_iterations } = self.convergence;
        ModelError::require(
            "the tolerance",
            tolerance,
            0.0 < tolerance && tolerance < 1.0,
            "between 0 and 1",
        )?;
        ModelError::require_positive("the iteration limit", max_iterations.unwrap_or(1) as f64)?;
        let (penalised, wants_errors) = (!self.penalty.is_none(), self.errors != Errors::None);
        let conflict = match self.method {
            Method::Accelerated if penalised && wants_errors => {
                "a penalty biases the weights, so standard errors would be invalid; leave out one of the two"
            }
            Method::Accelerated => return Ok(()),
            _ if penalised => {
                "only the accelerated method takes a penalty; leave out one of the two"
            }
            _ if self.refine => {
                "only the accelerated method can be refined; leave out one of the two"
            }
            Method::MedianOfMeans { .. } if wants_errors => {
                "the median of means has no standard errors; leave out one of the two"
            }
            _ => return Ok(()),
        };
        Err(FitError::Conflict(conflict))
    }
}
