//! Pages and searches. Which of them need approval is for the tools to say.

mod address;
mod page;
mod parts;
mod search;

use std::collections::HashSet;
use std::sync::Mutex;
use std::time::Duration;

pub use address::{is_private_by_name, parse, requested};
use futures_util::StreamExt;
pub use page::{Hop, hop};
pub use parts::paged;
pub use search::{Engine, Found, SearchOptions, search};
use url::Url;

use super::net::{self, Response};
use crate::contract::{Error, Result};

const LARGEST: usize = 20 << 20;
/// For one request, from connecting to its last byte.
const LONGEST: Duration = Duration::from_secs(30);

/// What the web tools share during a session.
#[derive(Default)]
pub struct Visits {
    /// Addresses that a search returned.
    pub found: Mutex<HashSet<Url>>,
    /// The last page, so that reading on in it sends nothing.
    pub last: Mutex<Option<(Url, String)>>,
}

async fn in_time<T>(url: &Url, request: impl Future<Output = Result<T>>) -> Result<T> {
    let late = |_| Error::new(format!("{} took over {} s", net::origin(url), LONGEST.as_secs()));
    tokio::time::timeout(LONGEST, request).await.map_err(late)?
}

async fn body(response: Response) -> Result<Vec<u8>> {
    let too_large = || Error::new("the page is over 20 MB").hint("download it with a shell command");
    if response.content_length().is_some_and(|length| length > LARGEST as u64) {
        return Err(too_large());
    }
    let (mut chunks, mut body) = (response.bytes(), Vec::new());
    while let Some(chunk) = chunks.next().await {
        body.extend_from_slice(&chunk?);
        if body.len() > LARGEST {
            return Err(too_large());
        }
    }
    Ok(body)
}
