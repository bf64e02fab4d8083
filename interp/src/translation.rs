//! The translations of a method's body, and their side tables, as plain data in its loader's arena.
//!
//! [`MethodBody::translation`] holds the address of the fused translation's `Enter`, whose `x` leads to the rest.
//! [`Method::translation`] is a copy of the current body's. A frame records only its method and its instruction, and
//! [`body_at`] finds its body from those.

use std::sync::atomic::{AtomicU32, Ordering};

use brolga_runtime::memory::widen;
use brolga_runtime::method_area::{Link, address_of};
use brolga_runtime::{Method, MethodBody, Thread, Throws, errors};

use crate::op::{Ip, Op};
use crate::translate::{Catch, Cell, Form, Source, Translated};

pub struct Translation {
    /// The narrow address of the first instruction, and their number.
    start: u32,
    length: u32,
    /// How many instructions come before the first that stands for a bytecode.
    prologue_length: u8,
    form: Form,
    /// The code's, at hand so that catching an exception need not read the class file.
    pub max_locals: u16,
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

fn source(body: &MethodBody) -> Source<'static> {
    let Method { access, name, descriptor, .. } = *body.method();
    Source { pool: body.pool().symbolic, code: body.code(), access, name, descriptor }
}

#[inline]
fn current_body(method: &'static Method) -> &'static MethodBody {
    method.body().expect("the method has bytecode")
}

/// The body in which a frame of `method` is at `ip`.
#[inline]
pub fn body_at(method: &'static Method, ip: Ip) -> &'static MethodBody {
    let mut body = current_body(method);
    // The oldest needs no test. So while a method has only one, its translations are not read.
    while let Some(previous) = body.previous()
        && !Translation::all_of(body).any(|translation| translation.contains(ip))
    {
        body = previous;
    }
    body
}

/// The `Enter` of a method whose current body has been translated.
#[inline(always)]
pub fn existing_entry(method: &Method) -> Option<Ip> {
    entry_in(&method.translation)
}

#[inline(always)]
fn entry_in(cell: &AtomicU32) -> Option<Ip> {
    let address = cell.load(Ordering::Acquire);
    // SAFETY: only `publish` sets a method's cell or a body's.
    (address != 0).then(|| unsafe { Ip::at(widen(address)) })
}

/// The `Enter` of a method that has bytecode. Reaches a safepoint only if it throws.
#[inline]
pub fn entry(thread: &mut Thread, method: &'static Method) -> Throws<Ip> {
    existing_entry(method).map_or_else(|| translate(thread, method), Ok)
}

#[cold]
fn translate(thread: &mut Thread, method: &'static Method) -> Throws<Ip> {
    let body = current_body(method);
    let source = source(body);
    if source.frame_size().is_none() {
        return Err(errors::stack_overflow(thread));
    }
    let translated = source
        .translate(Form::Fused)
        .map_err(|error| thread.throw(errors::VERIFY, format_args!("{method}: {error}")))?;
    Ok(publish(body, &source, translated).op(0))
}

/// Gives a body its fused translation, unless another thread was first, and returns the one that stands.
fn publish(body: &MethodBody, source: &Source<'static>, translated: Translated) -> &'static Translation {
    let installed = Translation::install(body, source, Form::Fused, translated);
    let _ = body.translation.compare_exchange(0, installed.start, Ordering::AcqRel, Ordering::Acquire);
    let fused = Translation::fused(body).expect("just published");
    // The body's cell is set first, since a call that reads the copy may at once have its frame walked.
    if body == current_body(body.method()) {
        body.method().translation.store(fused.start, Ordering::Release);
    }
    fused
}

impl Translation {
    fn install(
        body: &MethodBody,
        source: &Source<'static>,
        form: Form,
        mut translated: Translated,
    ) -> &'static Translation {
        let (arena, profile) = (&body.method().class().owner.arena, body.profile());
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
            prologue_length: translated.prologue_length as u8,
            form,
            max_locals: source.code.max_locals,
            catches: if translated.catches.is_empty() { &[] } else { arena.store_all(translated.catches) },
            maps: Link::null(),
            stepwise: Link::null(),
            traced: Link::null(),
        });
        ops[0].x = address_of(translation);
        // Backwards, so that an instruction can fuse with one that is fused itself. Loops lead the other way.
        let loops = translated.cells.iter().filter(|(_, cell)| matches!(cell, Cell::Profile)).map(|&(index, _)| index);
        for index in (0..translation.length).rev().chain(loops) {
            translation.op(index).fuse();
        }
        translation
    }

    fn fused(body: &MethodBody) -> Option<&'static Translation> {
        // SAFETY: `install` put it there.
        entry_in(&body.translation).map(|entry| unsafe { entry.x_as() })
    }

    /// The forms of a body that have been made, the fused one first.
    fn all_of(body: &MethodBody) -> impl Iterator<Item = &'static Translation> + use<> {
        Self::fused(body)
            .into_iter()
            .flat_map(|fused| [Some(fused), fused.stepwise.get(), fused.traced.get()])
            .flatten()
    }

    /// The translation in which a frame that runs `body` is at `ip`.
    pub fn containing(body: &MethodBody, ip: Ip) -> &'static Translation {
        let fused = Self::fused(body).expect("a running body has been translated");
        let has_ip = |other: &&Translation| other.contains(ip);
        fused.stepwise.get().filter(has_ip).or_else(|| fused.traced.get().filter(has_ip)).unwrap_or(fused)
    }

    /// The stepwise translation of a body that the compiler has accepted. Reaches no safepoint.
    pub fn stepwise(body: &MethodBody) -> &'static Translation {
        let fused = Self::fused(body).unwrap_or_else(|| {
            let source = source(body);
            publish(body, &source, source.translate(Form::Fused).expect("compiled code has a flow graph"))
        });
        Self::variant(body, &fused.stepwise, Form::Stepwise)
    }

    /// The traced translation of a running body. Reaches no safepoint.
    pub fn traced(body: &MethodBody) -> &'static Translation {
        let fused = Self::fused(body).expect("a running body has been translated");
        Self::variant(body, &fused.traced, Form::Traced)
    }

    /// Another form of a body that has been translated, which is made when `link` is first asked for it.
    fn variant(body: &MethodBody, link: &Link<Translation>, form: Form) -> &'static Translation {
        link.get().unwrap_or_else(|| {
            let source = source(body);
            let translated = source.translate(form).expect("it has been translated before");
            link.set_once(Self::install(body, &source, form, translated))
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

    fn contains(&self, ip: Ip) -> bool {
        self.index_of(ip) < self.length as usize
    }

    /// Where a stepwise translation starts on the bytecode at `pc`.
    pub fn op_at(&self, pc: u16) -> Ip {
        (self.prologue_length.into()..self.length)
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
    pub fn references(&self, body: &MethodBody, ip: Ip) -> &'static [u16] {
        let maps = self.maps.get().unwrap_or_else(|| {
            let maps = source(body).reference_maps(self.form).expect("it has been translated before");
            let arena = &body.method().class().owner.arena;
            self.maps
                .set_once(arena.store(Maps { spans: arena.store_all(maps.spans), slots: arena.store_all(maps.slots) }))
        });
        maps.spans.get(self.index_of(ip)).map_or(&[], |&(start, end)| &maps.slots[start as usize..end as usize])
    }
}
