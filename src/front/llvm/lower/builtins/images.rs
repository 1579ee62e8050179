//! OpenCL's images. One that may be written is an array of pixels, with 2^32 of them in each
//! dimension, so that two accesses overlap exactly when their coordinates are equal.

use crate::front::llvm::intrinsics::Image;
use crate::front::llvm::lower::access::{load, store};
use crate::front::llvm::lower::emitter::Symbol;
use crate::front::llvm::lower::invocation::{Invocation, function_of};
use crate::front::llvm::lower::launch::is_opencl_2_or_later;
use crate::front::llvm::lower::stop::{Step, malformed, unsupported};
use crate::front::llvm::lower::thread::Thread;
use crate::front::llvm::lower::value::{Pointer, Scalar, Value, of_term, sort_of};
use crate::front::llvm::parse::Type;
use crate::ir::{Assumption, Layout, Op, Role, Sort, Term};

const PIXEL: Type = Type::Int(128);

pub(super) fn lower(thread: &mut Thread, function: Image, call: &Invocation) -> Step<Value> {
    let image = call.pointer(thread, 0)?;
    match (function, &call.arguments[1..]) {
        (Image::Size, _) => {
            // With 31 bits it is an `int` that is not negative.
            let symbol = Symbol::named(call.name(), Role::Input { signed: false });
            Ok(of_term(thread.ir.apply_symbol(symbol, &[image.selector], Sort::Bv(31))))
        }
        (Image::Unchanging | Image::Fetch, rest) => {
            if function == Image::Fetch {
                thread.ir.trust(Assumption::TexturesAreNotWritten);
            }
            // A function of which image it is, the sampler and the coordinates.
            let mut inputs = vec![image.selector];
            for scalar in rest.iter().flatten() {
                match scalar {
                    Scalar::Bits(term) => inputs.push(*term),
                    Scalar::Pointer(sampler) => inputs.extend([sampler.selector, sampler.offset]),
                }
            }
            let symbol = Symbol::named(call.name(), Role::Inexact);
            function_of(&mut thread.ir, symbol, &inputs, call.result())
        }
        (Image::Read, [coordinates]) => {
            let pixel = pixel(thread, &image, coordinates);
            load(thread, &pixel, &PIXEL)?;
            call.guess(thread)
        }
        (Image::Write, [coordinates, colour]) => {
            let pixel = pixel(thread, &image, coordinates);
            let sort = sort_of(call.ty(2)?.lane());
            let channels: Vec<Term> = colour.iter().map(|it| thread.bits(it, sort)).collect();
            let colour = thread.ir.concatenate(channels).ok_or_else(malformed)?;
            store(thread, &pixel, &PIXEL, &[Scalar::Bits(colour)])?;
            Ok(Value::new())
        }
        (Image::Read | Image::Write, _) => unsupported("an image with levels of detail"),
    }
}

fn pixel(thread: &mut Thread, image: &Pointer, coordinates: &[Scalar]) -> Pointer {
    // A fourth coordinate is padding.
    let coordinates = &coordinates[..coordinates.len().min(3)];
    let mut pixel = image.clone();
    for (dimension, coordinate) in coordinates.iter().enumerate() {
        let coordinate = thread.bits(coordinate, Sort::Bv(32));
        let ir = &mut thread.ir;
        let coordinate = ir.terms.as_unsigned(coordinate);
        let pixels_per_step = ir.terms.int(1u128 << (32 * dimension));
        let index = ir.terms.binary(Op::Mul, coordinate, pixels_per_step);
        pixel = pixel.index(ir, index, PIXEL.size());
    }
    for memory in image.memories() {
        // In OpenCL 1.2, the global fence covers images too.
        if is_opencl_2_or_later(thread.ir.input) {
            let object = thread.objects.id(memory);
            thread.objects.coherence.images.insert(object);
        }
        let inner_dimensions = vec![1 << 32; coordinates.len().saturating_sub(1)];
        thread.points_to.memories[memory].layout = Layout {
            unit_bits: 8,
            element_bits: PIXEL.bits(),
            inner_dimensions,
            ..Layout::default()
        };
    }
    pixel
}
