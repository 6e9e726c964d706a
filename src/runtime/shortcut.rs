//! A short way for the commonest call: an asynchronous 1D copy or zeroing of uclmem's blocks, in the current context.
//!
//! The driver takes little over a microsecond for that, to which the long way would add a third. This only recognises
//! what the long way would hand to the back end as it is, and leaves the rest to that, with every refusal.

use super::process::platform;
use super::registry::{Recalled, recall};
use super::{checking, routes, select};
use crate::backend::StreamState;
use crate::error::Result;
use crate::plan::rows::{RowCopy, Side};
use crate::types::{Order, Space, Stream};

/// Without a source it zeroes. None if it has done nothing.
#[inline(always)]
pub fn copy(target: usize, source: Option<usize>, bytes: usize, stream: Stream) -> Option<Result> {
    let Recalled::Own(context, space @ (Space::Device | Space::Pinned)) = recall(target, bytes)? else { return None };
    let source = match source {
        Some(address) => match recall(address, bytes)? {
            Recalled::Own(owner, space) if owner == context => Side::new(address, bytes, space),
            // Until the driver has said otherwise.
            Recalled::Elsewhere if context.is_discrete => Side::new(address, bytes, Space::Pageable),
            _ => return None,
        },
        None => Side::ZEROS,
    };
    let copy = RowCopy::new(Side::new(target, bytes, space), source, bytes, 1);
    let is_one_call = [space, source.space].contains(&Space::Device)
        && !copy.strided_overlap()
        && (!context.is_discrete || routes::suits_the_engines(&copy));
    let may_be_elsewhere = stream.is_implicit() && select::has_selection();
    if !is_one_call || may_be_elsewhere || checking::is_on() || !context.backend.is_current_with(stream) {
        return None;
    }
    let run = |source| context.backend.copy_linear(&RowCopy { source, ..copy }, Order::On(stream));
    if source.space != Space::Pageable {
        return Some(run(source));
    }
    let platform = platform().ok()?;
    match platform.classify(source.base, bytes).ok()?.space {
        Space::Pinned => Some(run(Side { space: Space::Pinned, ..source })),
        Space::Pageable if platform.stream_state(stream).ok()? != StreamState::Capturing => {
            let _entered = context.enter().ok()?;
            Some(run(source)).filter(|copied| !copied.as_ref().is_err_and(routes::is_refusal))
        }
        _ => None,
    }
}
