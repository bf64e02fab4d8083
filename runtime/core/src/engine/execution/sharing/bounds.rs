//! Bounds a loop's integers over some of its iterations, by interval arithmetic.
//!
//! An operation whose exact result may not fit its type could have wrapped around, and then nothing is known but the
//! range that the compiler has given.

use std::ops::Range;

use super::plan::{InnerLoop, Integer, Plan, Rule};

/// The least value and the greatest.
pub type Interval = [i64; 2];

/// Gives each of the plan's integers its bounds within those iterations, of which there is at least one.
pub fn evaluate(plan: &Plan, arguments: &[u64], iterations: Range<u64>, bounds: &mut Vec<Interval>) {
    bounds.clear();
    for &Integer { rule, number, range } in &plan.footprint.integers {
        let wide = |integer: usize| bounds[integer].map(i128::from);
        let exact = match rule {
            Rule::Unknown => None,
            Rule::Argument(argument) => Some([number.of(arguments[argument]).into(); 2]),
            Rule::Induction(position) => {
                let first = i128::from(plan.induction_after(arguments, position, iterations.start));
                let distance = i128::from(iterations.end - 1 - iterations.start) * i128::from(plan.step(position));
                Some(hull(&[first, first + distance]))
            }
            Rule::Add(a, b) => Some([wide(a)[0] + wide(b)[0], wide(a)[1] + wide(b)[1]]),
            Rule::Sub(a, b) => Some([wide(a)[0] - wide(b)[1], wide(a)[1] - wide(b)[0]]),
            Rule::Mul(a, b) => Some(corners(wide(a), wide(b), |a, b| a * b)),
            Rule::Div(a, b) => (bounds[b][0] > 0).then(|| corners(wide(a), wide(b), |a, b| a / b)),
            Rule::Shr(a, distance) => Some(wide(a).map(|end| end >> distance)),
            Rule::Min(a, b) => Some([0, 1].map(|end| wide(a)[end].min(wide(b)[end]))),
            Rule::Max(a, b) => Some([0, 1].map(|end| wide(a)[end].max(wide(b)[end]))),
            Rule::Either(a, b) => Some(hull([wide(a), wide(b)].as_flattened())),
            Rule::Counter(inner) => counter(inner, bounds).map(|ends| ends.map(i128::from)),
            Rule::Rounds(inner) => {
                counter(inner, bounds).map(|[low, high]| [0, ((high - low) / inner.step.abs()).into()])
            }
        };
        let fitting = exact.filter(|ends| ends.iter().all(|&end| number.holds(end)));
        bounds.push(fitting.map_or(range, |ends| ends.map(|end| (end as i64).clamp(range[0], range[1]))));
    }
}

fn hull(values: &[i128]) -> [i128; 2] {
    values.iter().fold([i128::MAX, i128::MIN], |[low, high], &value| [low.min(value), high.max(value)])
}

/// For an operation that moves one way with each operand while the other stays.
fn corners(a: [i128; 2], b: [i128; 2], operation: fn(i128, i128) -> i128) -> [i128; 2] {
    hull(&[operation(a[0], b[0]), operation(a[0], b[1]), operation(a[1], b[0]), operation(a[1], b[1])])
}

/// `None` if it may overflow.
fn counter(InnerLoop { first, limit, is_inclusive, step }: InnerLoop, bounds: &[Interval]) -> Option<Interval> {
    let ([low, high], short_of_it) = (bounds[first], i64::from(!is_inclusive));
    let ends = match step > 0 {
        true => [low, high.max(bounds[limit][1] - short_of_it)],
        false => [low.min(bounds[limit][0] + short_of_it), high],
    };
    i32::try_from(ends[usize::from(step > 0)] + step).is_ok().then_some(ends)
}

#[cfg(test)]
mod tests {
    use super::super::plan::Number;
    use super::super::plan::tests::counting;
    use super::*;

    const ANY: Interval = [i32::MIN as i64, i32::MAX as i64];

    /// The bounds of the last of these, for a counter that goes from 10 to 19. Before them come that counter, and the
    /// constants 0, 100 and `MAX_VALUE`.
    fn last(rules: &[Rule]) -> Interval {
        let (mut plan, arguments) = counting(0, 50, 1, false);
        let integer = |rule, range| Integer { rule, number: Number::Int, range };
        plan.footprint.integers.push(integer(Rule::Induction(0), ANY));
        plan.footprint.integers.extend([0, 100, ANY[1]].map(|constant| integer(Rule::Unknown, [constant; 2])));
        plan.footprint.integers.extend(rules.iter().map(|&rule| integer(rule, ANY)));
        let mut bounds = Vec::new();
        evaluate(&plan, &arguments, 10..20, &mut bounds);
        bounds[bounds.len() - 1]
    }

    #[test]
    fn the_rows_of_a_flat_matrix_are_one_stretch() {
        let column = Rule::Counter(InnerLoop { first: 1, limit: 2, is_inclusive: false, step: 1 });
        assert_eq!(last(&[column, Rule::Mul(0, 2), Rule::Add(5, 4)]), [1000, 1999]);
    }

    #[test]
    fn an_inner_loop_runs_at_least_once() {
        let down = InnerLoop { first: 0, limit: 2, is_inclusive: true, step: -2 };
        assert_eq!(last(&[Rule::Counter(down)]), [10, 19]);
        assert_eq!(last(&[Rule::Rounds(InnerLoop { limit: 1, ..down })]), [0, 9]);
    }

    #[test]
    fn what_may_wrap_around_is_unknown() {
        assert_eq!(last(&[Rule::Add(0, 3)]), ANY);
        assert_eq!(last(&[Rule::Counter(InnerLoop { first: 0, limit: 3, is_inclusive: true, step: 1 })]), ANY);
        assert_eq!(
            last(&[Rule::Counter(InnerLoop { first: 0, limit: 3, is_inclusive: false, step: 1 })]),
            [10, ANY[1] - 1]
        );
        assert_eq!(last(&[Rule::Div(0, 1)]), ANY);
    }
}
