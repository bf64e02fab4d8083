//! What runs of one application have learned, as it lies in the cache.

use std::borrow::Cow;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

/// What no run has used for this many saves is dropped.
const MAX_IDLE_SAVES: u8 = 8;
const MAX_VERSIONS: usize = 6;

/// A class's fingerprint, and a method's place in it.
pub type MethodKey = (u64, u16);
/// With the loop at which the code is entered, if any.
pub type EntryKey = (MethodKey, Option<u16>);

/// One compilation of an entry. A run goes through several as its code deoptimises.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Version<'a> {
    pub generation: u32,
    pub idle_saves: u8,
    /// Whether it names only the JDK's classes.
    pub is_shareable: bool,
    #[serde(with = "serde_bytes")]
    pub transcript: &'a [u8],
    /// An encoded unit.
    #[serde(with = "serde_bytes")]
    pub unit: &'a [u8],
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SavedProfile<'a> {
    pub idle_saves: u8,
    pub is_shareable: bool,
    /// Borrowed if it is from an earlier run.
    #[serde(with = "serde_bytes", borrow)]
    pub bytes: Cow<'a, [u8]>,
}

#[derive(Clone, Default)]
pub struct Archive {
    /// The version to try first comes first.
    pub code: HashMap<EntryKey, Vec<Version<'static>>>,
    pub profiles: HashMap<MethodKey, SavedProfile<'static>>,
}

impl Archive {
    pub fn decode(bytes: &'static [u8]) -> Option<Archive> {
        let (code, profiles): (Vec<_>, Vec<_>) = postcard::from_bytes(bytes).ok()?;
        Some(Archive { code: code.into_iter().collect(), profiles: profiles.into_iter().collect() })
    }

    pub fn encode(&self) -> Vec<u8> {
        let lists = (Vec::from_iter(&self.code), Vec::from_iter(&self.profiles));
        postcard::to_extend(&lists, Vec::with_capacity(self.bytes() + (self.bytes() >> 3))).expect("plain data")
    }

    /// About the size of its encoding.
    pub fn bytes(&self) -> usize {
        let code = self.code.values().flatten().map(|version| version.transcript.len() + version.unit.len());
        code.chain(self.profiles.values().map(|profile| profile.bytes.len())).sum()
    }

    pub fn add(&mut self, key: EntryKey, version: Version<'static>) {
        let versions = self.code.entry(key).or_default();
        if versions.len() == MAX_VERSIONS {
            // Of those that have been idle longest, the last covers least.
            let idlest = (0..versions.len()).max_by_key(|&index| versions[index].idle_saves);
            versions.remove(idlest.expect("there are some"));
        }
        // Later code covers more paths, and so does code that has asked more.
        let coverage = |version: &Version| (version.generation, version.transcript.len());
        versions.insert(versions.partition_point(|other| coverage(other) > coverage(&version)), version);
    }

    /// Keeps what passes the test, which is given the item's idle saves and whether it can be shared.
    fn retain(&mut self, keep: impl Fn(&mut u8, bool) -> bool) {
        self.profiles.retain(|_, profile| keep(&mut profile.idle_saves, profile.is_shareable));
        self.code.retain(|_, versions| {
            versions.retain_mut(|version| keep(&mut version.idle_saves, version.is_shareable));
            !versions.is_empty()
        });
    }

    /// Counts a save. With `only_used`, all that this run has not used goes at once.
    pub fn age(&mut self, only_used: bool) {
        self.retain(|idle_saves, _| {
            *idle_saves += 1;
            *idle_saves <= if only_used { 1 } else { MAX_IDLE_SAVES }
        });
    }

    pub fn keep_shareable(&mut self) {
        self.retain(|_, is_shareable| is_shareable);
    }
}
