//! Constants, most of them at or next to an edge.

use super::Generator;
use super::types::{CLASS, INT, LONG, STRING, Type};

const FLOATS: [f64; 16] = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    2.0,
    0.5,
    -2.5,
    0.1,
    f64::NAN,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::MAX,
    5e-324,
    1e-45,
    f32::MAX as f64,
    4503599627370497.0,
];

const CLASSES: [&str; 10] =
    ["java/lang/Object", "Base", "Left", "Right", "Leaf", "Shape", "[I", "[LBase;", "[LShape;", "[Ljava/lang/Object;"];

impl Generator {
    pub(super) fn edge_number(&mut self) -> i64 {
        let power = match self.rng.u32(..10) {
            0..3 => return self.rng.i64(-4..20),
            3 => return self.rng.i64(..) >> self.rng.u32(..64),
            4..7 => self.pick(&[5, 6, 7, 8, 15, 16, 31, 31, 31, 32, 63]),
            _ => self.rng.u32(..34),
        };
        (1i64 << power).wrapping_mul(self.pick(&[1, 1, -1])).wrapping_add(self.pick(&[0, 0, 0, -1, -1, 1]))
    }

    pub(super) fn number(&mut self) -> i64 {
        match self.rng.u32(..10) {
            0..3 => self.rng.i64(-1..6),
            3..6 => self.favourites[self.rng.usize(..self.favourites.len())].wrapping_add(self.pick(&[0, 0, 0, 1, -1])),
            _ => self.edge_number(),
        }
    }

    fn float(&mut self) -> f64 {
        match self.rng.u32(..10) {
            0..3 => self.pick(&FLOATS),
            3..6 => self.number() as f64,
            _ => f64::from(self.rng.i32(-1000..1000)) / self.pick(&[2.0, 7.0, 64.0]),
        }
    }

    /// Of few letters, so that searches find something, and long enough to fill a vector.
    fn text(&mut self) -> String {
        let letters: &[_] =
            if self.chance(60) { &["a", "a", "b", "\\u00e9"] } else { &["a", "b", "\\u0161", "\\u6161"] };
        let length = self.pick(&[1, 2, 3, 7, 16, 17, 33, 70]);
        (0..length).map(|_| self.pick(letters)).collect()
    }

    /// The operand of `push`.
    pub(super) fn constant(&mut self, of: Type) -> String {
        match of {
            "Z" => self.rng.u8(..2).to_string(),
            "B" => (self.number() as i8).to_string(),
            "C" => (self.number() as u16).to_string(),
            "S" => (self.number() as i16).to_string(),
            INT => (self.number() as i32).to_string(),
            LONG => format!("{}L", self.number()),
            "F" => format!("{}F", spell(self.float() as f32)),
            "D" => format!("{}D", spell(self.float())),
            STRING => format!("\"{}\"", self.text()),
            CLASS => format!("{}.class", self.pick(&CLASSES)),
            _ => "null".into(),
        }
    }

    /// An argument for a round. Arbitrary bits show a wrong operation, and edges a wrong comparison.
    pub(super) fn input(&mut self, of: Type) -> String {
        match of {
            INT if self.chance(35) => self.rng.i32(..).to_string(),
            LONG if self.chance(35) => format!("{}L", self.rng.i64(..)),
            _ => self.constant(of),
        }
    }
}

fn spell(float: impl std::fmt::Debug) -> String {
    format!("{float:?}").trim_end_matches(".0").into()
}
