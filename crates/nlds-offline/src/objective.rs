//! The two losses that are minimised.

use nlds_model::{Family, Link};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Objective {
    /// Equation 3.
    Proxy,
    /// Half the family's deviance: the squared loss, weighted by the family's variance.
    Deviance(Family),
}

impl Objective {
    /// Whether this is the proxy loss, which is the deviance of a family with its canonical link.
    pub fn is_proxy_for(self, link: &Link) -> bool {
        match self {
            Self::Proxy => true,
            Self::Deviance(Family::Gaussian) => link.is_identity(),
            Self::Deviance(Family::Poisson) => *link == Link::exp(),
            Self::Deviance(Family::Bernoulli) => *link == Link::sigmoid(),
        }
    }
}
