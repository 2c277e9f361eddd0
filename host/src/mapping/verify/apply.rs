//! `sm verify --apply`: appends the accepted candidates to their test files.

use std::collections::BTreeMap;

use sm_model::Verification;
use sm_sdk::abi::Request;
use sm_sdk::{Candidate, CandidateRequest};

use super::Proposal;
use crate::error::{Error, Result};
use crate::mapping::cache::hash_of_file;
use crate::project::context::Context;
use crate::system::files::Output;

/// `hashes` are those of the project's files from before the verification. No file is written unless all can be.
/// Says whether anything was added.
pub fn apply(
    context: &Context,
    proposals: &[Proposal],
    verification: &Verification,
    hashes: &BTreeMap<String, String>,
) -> Result<bool> {
    if verification.joint.as_ref().is_some_and(|joint| !joint.safe) {
        context.console.warn("nothing was appended, since the accepted tests are not safe together");
        return Ok(false);
    }
    let mut by_file: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (proposal, ruling) in
        proposals.iter().zip(&verification.verdicts).filter(|(_, ruling)| ruling.accepted)
    {
        let additions = ruling.test_file.as_ref().map(|path| by_file.entry(path).or_default());
        additions.into_iter().for_each(|additions| additions.push(proposal.candidate_src.clone()));
    }
    let prepare = |(path, additions): (&String, Vec<String>)| {
        let (file, adapter) = (context.root.join(path), context.adapters.for_file(path)?.0);
        let join = |additions| {
            let request = CandidateRequest { file: file.clone(), additions, ..Default::default() };
            adapter.ask(&Request::Join { request }).map(|joined: Candidate| joined.text)
        };
        let bytes = std::fs::read(&file).map_err(|error| Error::in_file(&file, error))?;
        let (before, after) = (join(Vec::new())?, join(additions)?);
        if hashes.get(path) != Some(&hash_of_file(&file)) {
            return Err(Error::in_file(&file, "it has changed since the tests were verified")
                .hint("verify them again"));
        }
        let by_hand =
            || Error::in_file(&file, "the tests cannot be added in its encoding").hint("append them by hand");
        let tail = after
            .strip_prefix(&before)
            .filter(|tail| tail.is_ascii() || str::from_utf8(&bytes).is_ok())
            .ok_or_else(by_hand)?;
        let tail = if before.contains("\r\n") {
            tail.replace("\r\n", "\n").replace('\n', "\r\n")
        } else {
            tail.to_owned()
        };
        Ok((Output::check(&file)?, [bytes, tail.into_bytes()].concat()))
    };
    let writes = by_file.into_iter().map(prepare).collect::<Result<Vec<_>>>()?;
    writes.iter().try_for_each(|(output, bytes)| output.write(bytes))?;
    Ok(!writes.is_empty())
}
