//! The transforms of ML-KEM and ML-DSA. Each method also takes a table that its bytecode ignores, and returns 1.

use brolga_algorithms::lattices::{self, DEGREE, Dsa, Kem, Polynomial};

use super::operands::{Array, Output};

const DONE: i32 = 1;

pub fn transform_for_dsa<const IS_INVERSE: bool>(coefficients: Output<i32>, _table: Array<i32>) -> Option<i32> {
    let coefficients = coefficients.view().first_chunk_mut()?;
    if IS_INVERSE {
        lattices::transform_back::<Dsa>(coefficients)
    } else {
        lattices::transform::<Dsa>(coefficients)
    }
    Some(DONE)
}

pub fn transform_for_kem<const IS_INVERSE: bool>(coefficients: Output<i16>, _table: Array<i16>) -> Option<i32> {
    let coefficients: &mut [i16; DEGREE] = coefficients.view().first_chunk_mut()?;
    let mut wide: Polynomial = coefficients.map(i32::from);
    if IS_INVERSE {
        lattices::transform_back::<Kem>(&mut wide);
        lattices::rescale::<Kem>(&mut wide);
    } else {
        lattices::transform::<Kem>(&mut wide);
    }
    *coefficients = wide.map(|coefficient| coefficient as i16);
    Some(DONE)
}

pub fn multiply_for_kem(result: Output<i16>, a: Array<i16>, b: Array<i16>, _table: Array<i16>) -> Option<i32> {
    let product = lattices::multiply_lines(a.first_chunk()?, b.first_chunk()?);
    *result.view().first_chunk_mut()? = product;
    Some(DONE)
}
