//! Copies that write past the cache, which saves reading the target first.

use super::rows::move_bytes;

/// In shorter rows, the partial lines at both ends cost more than the rest saves.
pub const MIN_BYTES: usize = 512;
/// From this size a target no longer fits in the last cache of the Xeons that were measured.
pub const PAYS_FROM: usize = 32 << 20;

/// Its stores are ordered with later ones, as ordinary stores are, once it is dropped.
pub struct Stores;

#[cfg(target_arch = "x86_64")]
impl Stores {
    /// Without overlap. A source of 0 reads as zeros.
    #[inline]
    pub fn copy(&self, target: usize, source: usize, bytes: usize) {
        use std::arch::x86_64::*;
        if bytes < MIN_BYTES {
            return move_bytes(target, source, bytes);
        }
        let from = |offset| if source == 0 { 0 } else { source + offset };
        let (head, end) = (target.wrapping_neg() % 64, bytes - (target + bytes) % 64);
        move_bytes(target, source, head);
        for line in (head..end).step_by(64) {
            // SAFETY: both ranges come from a description, the target is aligned, and `drop` fences the stores.
            unsafe {
                let words = [0, 16, 32, 48].map(|offset| match source {
                    0 => _mm_setzero_si128(),
                    _ => _mm_loadu_si128((source + line + offset) as *const _),
                });
                (0..4).for_each(|word| _mm_stream_si128((target + line + 16 * word) as *mut _, words[word]));
            }
        }
        move_bytes(target + end, from(end), bytes - end);
    }
}

#[cfg(target_arch = "x86_64")]
impl Drop for Stores {
    fn drop(&mut self) {
        // SAFETY: every x86-64 processor has the instruction.
        unsafe { std::arch::x86_64::_mm_sfence() }
    }
}

/// Arm's cores notice such writes by themselves.
#[cfg(not(target_arch = "x86_64"))]
impl Stores {
    pub fn copy(&self, target: usize, source: usize, bytes: usize) {
        move_bytes(target, source, bytes);
    }
}
