//! Counts the heap's objects by class.

use brolga_runtime::heap::{Contents, Space};
use brolga_runtime::{Class, Reference};
use hashbrown::HashMap;
use serde::Serialize;

use super::layout::Layout;
use crate::classes::java_name;

const CLASSES_KEPT: usize = 25;

#[derive(Clone, Default, Serialize)]
pub struct Row {
    pub class: String,
    pub objects: usize,
    pub bytes: usize,
    /// In eden, the survivor space, the old space and the large space.
    pub by_space: [usize; 4],
}

#[derive(Default, Serialize)]
pub struct Census {
    pub at: f64,
    pub bytes: usize,
    /// The largest, in order.
    pub rows: Vec<Row>,
    /// Those of the rows' classes, which may since have been unloaded.
    #[serde(skip)]
    pub layouts: Vec<Layout>,
}

impl Census {
    pub fn take(contents: Contents, spaces: &[Space], at: f64) -> Census {
        let mut counts: HashMap<&Class, Row> = HashMap::new();
        for &space in spaces {
            contents.visit(space, |object, bytes| {
                let row = counts.entry(object.class()).or_default();
                row.objects += 1;
                row.bytes += bytes;
                row.by_space[space as usize] += bytes;
            });
        }
        let mut counts: Vec<_> = counts.into_iter().collect();
        let bytes = counts.iter().map(|(_, row)| row.bytes).sum();
        counts.sort_unstable_by_key(|(class, row)| (std::cmp::Reverse(row.bytes), class.name.0));
        counts.truncate(CLASSES_KEPT);
        let layouts = counts.iter().map(|&(class, _)| Layout::of(class)).collect();
        let rows = counts.into_iter().map(|(class, row)| Row { class: java_name(class), ..row }).collect();
        Census { at, bytes, rows, layouts }
    }

    /// Adds a census that stands for `bytes` in all, of which it has seen a part.
    pub fn add_scaled(&mut self, part: Census, bytes: usize) {
        let scale = |count: usize| (count as f64 * bytes as f64 / part.bytes.max(1) as f64) as usize;
        (self.at, self.bytes) = (part.at, self.bytes + bytes);
        for (row, layout) in part.rows.iter().zip(part.layouts) {
            let index = match self.rows.iter().position(|known| known.class == row.class) {
                Some(index) => index,
                None => {
                    self.layouts.push(layout);
                    self.rows.push(Row { class: row.class.clone(), ..Row::default() });
                    self.rows.len() - 1
                }
            };
            let total = &mut self.rows[index];
            total.objects += scale(row.objects);
            total.bytes += scale(row.bytes);
            total.by_space = std::array::from_fn(|space| total.by_space[space] + scale(row.by_space[space]));
        }
    }

    /// Puts the rows of a sum in order.
    pub fn sort(&mut self) {
        self.rows.sort_by_key(|row| std::cmp::Reverse(row.bytes));
        self.rows.truncate(CLASSES_KEPT);
    }
}
