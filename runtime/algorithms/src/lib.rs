//! The algorithms behind the intrinsics. They know nothing of the VM.
//!
//! | Module | Its job |
//! |---|---|
//! | [`search`] | the first difference, the first byte that is not ASCII, a character, a substring |
//! | [`elements`] | filling, widening, narrowing, mixing and hashing |
//! | [`bits`] | gathering and scattering the bits of a word |
//! | [`sorting`] | partitioning, and sorting short slices |
//! | [`magnitude`] | multiplying and shifting large numbers |
//! | [`real`] | the remainder of floating-point numbers |
//! | [`elementary`] | `exp`, `log`, `sin` and `cos`, of one number or in vector lanes |
//! | [`digest`] | checksums and message digests |
//! | [`ghash`], [`poly1305`] | the authenticators of AES-GCM and ChaCha20-Poly1305 |
//! | [`aes`], [`chacha`], [`base64`] | ciphers and codings |
//! | [`lattices`] | the transforms of ML-KEM and ML-DSA |
//! | `blocks` | the CPU's instructions for AES and GHASH, at each width |
//! | [`vectors`] | choosing the CPU's widest vectors at run time |

pub mod aes;
pub mod base64;
pub mod bits;
mod blocks;
pub mod chacha;
pub mod digest;
pub mod elementary;
pub mod elements;
pub mod ghash;
pub mod lattices;
pub mod magnitude;
pub mod poly1305;
pub mod real;
pub mod search;
pub mod sorting;
pub mod vectors;
