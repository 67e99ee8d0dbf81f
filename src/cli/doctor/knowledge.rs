//! Checks that the knowledge base opens, and can be searched by meaning.

use super::Check;
use crate::config::Config;
use crate::host::knowledge::{Knowledge, Only};

const NAME: &str = "knowledge";
const ADD: &str = "run \"ods knowledge add\"";

pub fn check(config: &Config) -> Check {
    let knowledge = Knowledge::new(&config.paths.data, &config.paths.cache);
    let (passages, lacking) = match knowledge.contents() {
        Ok(contents) => (contents.passages, contents.without_vectors),
        Err(error) => return Check::failed(NAME, error, ADD),
    };
    if passages == 0 {
        Check::ok(NAME, "nothing is indexed")
    } else if !knowledge.has_model() {
        Check::warn(NAME, "the embedding model is missing, so search is by keyword only", ADD)
    } else if lacking > 0 {
        Check::warn(NAME, format!("{lacking} of {passages} passages have no vector yet"), ADD)
    } else {
        match knowledge.search("test", 1, Some(Only::Vector)) {
            Ok(_) => Check::ok(NAME, format!("{passages} passages, searched by keyword and by meaning")),
            Err(error) => Check::failed(NAME, error, ADD),
        }
    }
}
