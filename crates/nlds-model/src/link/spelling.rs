//! The list of built-in links, by the names that people type and files keep.

use std::str::FromStr;

use super::Link;
use crate::ModelError;

impl Link {
    /// The spellings that [`FromStr`] accepts.
    pub const SPELLINGS: &str = "identity, leaky-relu:SLOPE, smooth-leaky:SLOPE, relu, softplus, \
                                 tanh[:SCALE], sigmoid, exp, clip:LO,HI[,SLOPE]";
}

impl FromStr for Link {
    type Err = ModelError;

    fn from_str(text: &str) -> Result<Self, ModelError> {
        let unknown = || ModelError::Unknown {
            kind: "link",
            given: text.into(),
            choices: Self::SPELLINGS.into(),
        };
        let (name, parameters) = match text.split_once(':') {
            Some((name, list)) => (name, list.split(',').map(|item| item.trim().parse()).collect()),
            None => (text, Ok(Vec::new())),
        };
        match (name.trim().to_lowercase().as_str(), &parameters.map_err(|_| unknown())?[..]) {
            ("identity", []) => Ok(Self::identity()),
            ("leaky-relu", &[slope]) => Self::leaky_relu(slope),
            ("smooth-leaky", &[slope]) => Self::smooth_leaky(slope),
            ("relu", []) => Ok(Self::relu()),
            ("softplus", []) => Ok(Self::softplus()),
            ("tanh", []) => Self::tanh(1.0),
            ("tanh", &[scale]) => Self::tanh(scale),
            ("sigmoid", []) => Ok(Self::sigmoid()),
            ("exp", []) => Ok(Self::exp()),
            ("clip", &[low, high]) => Self::clip(low, high, 0.0),
            ("clip", &[low, high, slope]) => Self::clip(low, high, slope),
            _ => Err(unknown()),
        }
    }
}

impl TryFrom<String> for Link {
    type Error = ModelError;

    fn try_from(text: String) -> Result<Self, ModelError> {
        text.parse()
    }
}

impl From<Link> for String {
    fn from(link: Link) -> Self {
        link.to_string()
    }
}
