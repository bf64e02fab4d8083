//! Steers a share of a campaign's programs towards the compiler's coverage points that have fired least.
//!
//! A program's *style* is its theme, its types and the productions that it favours. For each point, this keeps the
//! styles of the last few programs that fired it. A steered program draws a point, the likelier the less it has fired,
//! and is a new program in one of those styles. A point that has never fired borrows the styles of the rarest one in
//! its family that has, since `fold/x / -1` is likely to be near the other folds.
//!
//! So no table says which shape serves which point, and none has to follow changes to the compiler or the generator.

use std::collections::{BTreeSet, VecDeque};

use brolga_jit::coverage::family;
use fastrand::Rng;

/// For each point. A style that serves it well fires it again, and so soon fills these.
const KEPT_STYLES: usize = 6;
/// Until this many programs have run, every point is rare.
const FIRST_PROGRAMS: u64 = 50;
/// Each program that is steered towards a point counts as this much of a firing, so that one which cannot be reached
/// does not take the whole share.
const ATTEMPT: f64 = 0.25;

struct Point {
    name: &'static str,
    /// In how many programs it has fired.
    count: u64,
    /// How many have been steered towards it.
    attempts: u32,
    styles: VecDeque<u64>,
}

pub struct Leaning {
    points: Vec<Point>,
    programs: u64,
    pub steered: u64,
}

impl Point {
    fn weight(&self) -> f64 {
        (1.0 + self.count as f64 + ATTEMPT * f64::from(self.attempts)).powi(-2)
    }
}

impl Leaning {
    pub fn new(names: &'static [String]) -> Leaning {
        let points = names.iter().map(|name| Point { name, count: 0, attempts: 0, styles: VecDeque::new() }).collect();
        Leaning { points, programs: 0, steered: 0 }
    }

    pub fn counts(&self) -> impl Iterator<Item = (&'static str, u64)> {
        self.points.iter().map(|point| (point.name, point.count))
    }

    /// Takes note of the points that one program has fired.
    pub fn learn(&mut self, fired: &BTreeSet<usize>, style: Option<u64>) {
        self.programs += 1;
        for &number in fired {
            let point = &mut self.points[number];
            point.count += 1;
            point.styles.extend(style);
            if point.styles.len() > KEPT_STYLES {
                point.styles.pop_front();
            }
        }
    }

    /// The style for the program with this seed. It is the seed itself, except for `percent` of a hundred programs.
    pub fn choose_style(&mut self, seed: u64, percent: u32) -> u64 {
        // The generator draws from the seed too, and must not draw the same numbers.
        let mut rng = Rng::with_seed(seed.rotate_left(32));
        if self.programs < FIRST_PROGRAMS || rng.u32(..100) >= percent {
            return seed;
        }
        let target = self.draw_point(&mut rng);
        self.points[target].attempts += 1;
        let Some(guide) = self.guide_to(&self.points[target]) else { return seed };
        let style = guide.styles[rng.usize(..guide.styles.len())];
        self.steered += 1;
        style
    }

    fn draw_point(&self, rng: &mut Rng) -> usize {
        let mut left = rng.f64() * self.points.iter().map(Point::weight).sum::<f64>();
        for (number, point) in self.points.iter().enumerate() {
            left -= point.weight();
            if left < 0.0 {
                return number;
            }
        }
        self.points.len() - 1
    }

    /// The point whose styles are the best that is known for the target. It has some.
    fn guide_to<'a>(&'a self, target: &'a Point) -> Option<&'a Point> {
        if !target.styles.is_empty() {
            return Some(target);
        }
        let relatives = self.points.iter().filter(|point| family(point.name) == family(target.name));
        relatives.filter(|point| !point.styles.is_empty()).min_by_key(|point| point.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Programs of the styles 0 to 99 have fired the first point, and those of the styles 0 and 1 the next two.
    fn after_a_hundred_programs() -> Leaning {
        let mut leaning = Leaning::new(["a/common", "a/rare", "b/rare", "b/unfired"].map(String::from).to_vec().leak());
        for style in 0..100 {
            let rare = Some(style as usize + 1).filter(|&number| number <= 2);
            leaning.learn(&[0].into_iter().chain(rare).collect(), Some(style));
        }
        leaning
    }

    #[test]
    fn steered_programs_take_the_styles_that_fired_rare_points() {
        let mut leaning = after_a_hundred_programs();
        let styles: Vec<_> = (1000..1060).map(|seed| leaning.choose_style(seed, 100)).collect();
        let [first, second] = [0, 1].map(|wanted| styles.iter().filter(|&&style| style == wanted).count());
        // The second also stands for the point of its family that has not fired.
        assert!(first + second >= 58 && first > 5 && second > first, "{styles:?}");
    }

    #[test]
    fn without_a_share_the_seed_is_the_style() {
        let mut leaning = after_a_hundred_programs();
        assert!((1000..1100).all(|seed| leaning.choose_style(seed, 0) == seed));
    }
}
