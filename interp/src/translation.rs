//! A method's translations and their side tables, as plain data in its loader's arena.
//!
//! [`Method::translation`] holds the address of the fused translation's `Enter`, whose `x` leads to the rest.

use std::sync::atomic::Ordering;

use brolga_classfile::Code;
use brolga_runtime::memory::widen;
use brolga_runtime::method_area::{Link, address_of};
use brolga_runtime::{Method, Thread, Throws, errors};

use crate::op::{Ip, Op};
use crate::translate::{Catch, Cell, Form, Source, Translated};

pub struct Translation {
    /// The narrow address of the first instruction, and their number.
    start: u32,
    length: u32,
    /// The index of the first instruction that stands for a bytecode.
    body: u8,
    form: Form,
    pub code: Code<'static>,
    catches: &'static [Catch],
    /// Made when the collector first meets a frame.
    maps: Link<Maps>,
    /// Of a fused translation: made when a frame is first deoptimised.
    stepwise: Link<Translation>,
    /// Of a fused translation: made when a frame is first traced.
    traced: Link<Translation>,
}

/// See [`crate::translate::ReferenceMaps`].
struct Maps {
    spans: &'static [(u32, u32)],
    slots: &'static [u16],
}

fn source(method: &Method) -> Source<'static> {
    let code = method.code().expect("the method has bytecode");
    Source { pool: method.pool(), code, access: method.access, name: method.name, descriptor: method.descriptor }
}

/// The `Enter` of a method that has been translated.
#[inline(always)]
pub fn existing_entry(method: &Method) -> Option<Ip> {
    let address = method.translation.load(Ordering::Acquire);
    // SAFETY: only `translate` sets it.
    (address != 0).then(|| unsafe { Ip::at(widen(address)) })
}

/// The `Enter` of a method that has bytecode. Reaches a safepoint only if it throws.
#[inline]
pub fn entry(thread: &mut Thread, method: &'static Method) -> Throws<Ip> {
    existing_entry(method).map_or_else(|| translate(thread, method), Ok)
}

#[cold]
fn translate(thread: &mut Thread, method: &'static Method) -> Throws<Ip> {
    let source = source(method);
    source.frame_size().ok_or_else(|| errors::stack_overflow(thread))?;
    let translated = source
        .translate(Form::Fused)
        .map_err(|error| thread.throw(errors::VERIFY, format_args!("{method}: {error}")))?;
    Ok(publish(method, &source, translated))
}

fn publish(method: &'static Method, source: &Source<'static>, translated: Translated) -> Ip {
    let installed = Translation::install(method, source, Form::Fused, translated);
    let _ = method.translation.compare_exchange(0, installed.start, Ordering::AcqRel, Ordering::Acquire);
    existing_entry(method).expect("just published")
}

impl Translation {
    fn install(
        method: &'static Method,
        source: &Source<'static>,
        form: Form,
        mut translated: Translated,
    ) -> &'static Translation {
        let (arena, profile) = (&method.class().owner.arena, method.profile());
        for &(index, cell) in &translated.cells {
            let op = &mut translated.ops[index as usize];
            op.y = match cell {
                Cell::Profile => address_of(profile),
                Cell::Counters => address_of(&profile.counters(op.pc)[0]),
                Cell::Receivers => address_of(profile.receivers(op.pc).expect("the site has receivers")),
            };
        }
        let ops = arena.store_all(translated.ops);
        let translation = &*arena.store(Translation {
            start: ops.as_ptr() as usize as u32,
            length: ops.len() as u32,
            body: translated.body as u8,
            form,
            code: source.code,
            catches: if translated.catches.is_empty() { &[] } else { arena.store_all(translated.catches) },
            maps: Link::null(),
            stepwise: Link::null(),
            traced: Link::null(),
        });
        ops[0].x = address_of(translation);
        // Backwards, so that an instruction can fuse with one that is fused itself. Loops lead the other way.
        let loops = translated.cells.iter().filter(|(_, cell)| matches!(cell, Cell::Profile)).map(|&(index, _)| index);
        (0..translation.length).rev().chain(loops).for_each(|index| _ = translation.op(index).fuse());
        translation
    }

    fn of_entry(entry: Ip) -> &'static Translation {
        // SAFETY: `install` put it there.
        unsafe { entry.x_as() }
    }

    fn fused(method: &Method) -> &'static Translation {
        Self::of_entry(existing_entry(method).expect("a running method has been translated"))
    }

    /// The translation in which a frame of `method` is at `ip`.
    pub fn containing(method: &Method, ip: Ip) -> &'static Translation {
        let fused = Self::fused(method);
        let has_ip = |other: &&Translation| other.index_of(ip) < other.length as usize;
        fused.stepwise.get().filter(has_ip).or_else(|| fused.traced.get().filter(has_ip)).unwrap_or(fused)
    }

    /// The stepwise translation of a method that the compiler has accepted. Reaches no safepoint.
    pub fn stepwise(method: &'static Method) -> &'static Translation {
        let entry = existing_entry(method).unwrap_or_else(|| {
            let source = source(method);
            publish(method, &source, source.translate(Form::Fused).expect("compiled code has a flow graph"))
        });
        Self::variant(method, &Self::of_entry(entry).stepwise, Form::Stepwise)
    }

    /// The traced translation of a running method. Reaches no safepoint.
    pub fn traced(method: &'static Method) -> &'static Translation {
        Self::variant(method, &Self::fused(method).traced, Form::Traced)
    }

    /// Another form of a method that has been translated, which is made when `link` is first asked for it.
    fn variant(method: &'static Method, link: &Link<Translation>, form: Form) -> &'static Translation {
        link.get().unwrap_or_else(|| {
            let source = source(method);
            let translated = source.translate(form).expect("it has been translated before");
            link.set_once(Self::install(method, &source, form, translated))
        })
    }

    pub fn op(&self, index: u32) -> Ip {
        assert!(index < self.length);
        // SAFETY: just checked.
        unsafe { Ip::at(widen(self.start)) }.skip(index as usize)
    }

    pub fn ops(&self) -> impl Iterator<Item = Ip> {
        (0..self.length).map(|index| self.op(index))
    }

    fn index_of(&self, ip: Ip) -> usize {
        ip.address().wrapping_sub(widen(self.start)) / size_of::<Op>()
    }

    /// Where a stepwise translation starts on the bytecode at `pc`.
    pub fn op_at(&self, pc: u16) -> Ip {
        (self.body.into()..self.length)
            .map(|index| self.op(index))
            .find(|ip| ip.pc() == pc)
            .expect("the pc is reachable")
    }

    /// The handlers that cover an instruction, in the order in which they are tried.
    pub fn catches(&self, ip: Ip) -> &'static [Catch] {
        let index = self.index_of(ip) as u32;
        &self.catches[self.catches.partition_point(|row| row.end <= index)
            ..self.catches.partition_point(|row| row.start <= index)]
    }

    /// The slots that hold live references before an instruction that can reach a safepoint.
    pub fn references(&self, method: &Method, ip: Ip) -> &'static [u16] {
        let maps = self.maps.get().unwrap_or_else(|| {
            let maps = source(method).reference_maps(self.form).expect("it has been translated before");
            let arena = &method.class().owner.arena;
            self.maps
                .set_once(arena.store(Maps { spans: arena.store_all(maps.spans), slots: arena.store_all(maps.slots) }))
        });
        maps.spans.get(self.index_of(ip)).map_or(&[], |&(start, end)| &maps.slots[start as usize..end as usize])
    }
}
