//! One conditional GET, with every hop put to the guard.

use reqwest::header::{ETAG, HeaderMap, HeaderName, IF_MODIFIED_SINCE, IF_NONE_MATCH, LAST_MODIFIED, LOCATION};
use reqwest::{Response, Url};
use serde::{Deserialize, Serialize};

use super::{Network, guard};
use crate::model::Failure;

const MOST_REDIRECTS: usize = 5;
const MOST_CHARACTERS: usize = 512 * 1024;

/// What lets a server answer that nothing has changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Validators {
    etag: Option<String>,
    last_modified: Option<String>,
}

impl Validators {
    fn of(response: &Response) -> Validators {
        Validators { etag: header(response, ETAG), last_modified: header(response, LAST_MODIFIED) }
    }

    fn conditions(&self) -> HeaderMap {
        let conditions = [(IF_NONE_MATCH, &self.etag), (IF_MODIFIED_SINCE, &self.last_modified)];
        conditions.into_iter().filter_map(|(name, value)| Some((name, value.as_ref()?.parse().ok()?))).collect()
    }
}

/// The body and its validators, or `None` if it is as `known` left it.
pub async fn fetch(
    network: &impl Network,
    mut url: Url,
    known: &Validators,
) -> Result<Option<(Vec<u8>, Validators)>, Failure> {
    for _ in 0..=MOST_REDIRECTS {
        let addresses = guard::addresses(network, &url).await?;
        let mut response = network.get(&url, &addresses, known.conditions()).await.or(Err(Failure::Unreachable))?;
        url = match response.status().as_u16() {
            200 => return Ok(Some((body(&mut response).await?, Validators::of(&response)))),
            304 => return Ok(None),
            301..=303 | 307 | 308 => {
                header(&response, LOCATION).and_then(|next| url.join(&next).ok()).ok_or(Failure::BadReply)?
            }
            401 => return Err(Failure::Unauthorized),
            403 => return Err(Failure::Forbidden),
            429 => return Err(Failure::RateLimited),
            _ => break,
        };
    }
    Err(Failure::BadReply)
}

fn header(response: &Response, name: HeaderName) -> Option<String> {
    Some(response.headers().get(name)?.to_str().ok()?.into())
}

async fn body(response: &mut Response) -> Result<Vec<u8>, Failure> {
    let (mut body, mut characters) = (Vec::new(), 0);
    while let Some(chunk) = response.chunk().await.or(Err(Failure::BadReply))? {
        // In UTF-8 a character is one byte outside this range, and at most three in it.
        characters += chunk.iter().filter(|byte| !(0x80..0xc0).contains(*byte)).count();
        body.extend_from_slice(&chunk);
        if characters > MOST_CHARACTERS || body.len() > 4 * MOST_CHARACTERS {
            return Err(Failure::TooLarge);
        }
    }
    Ok(body)
}
