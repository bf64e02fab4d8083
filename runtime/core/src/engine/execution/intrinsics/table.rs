//! The one list of intrinsics. An entry whose method a JDK lacks is ignored there.

use brolga_algorithms::{bits, elementary};

use super::binding::Intrinsic;
use super::operands::Array;
use super::{arrays, big_integers, ciphers, digests, lattices, math, objects, raw_memory, sorts, strings};
use crate::platform::clock;

macro_rules! table {
    ($($class:literal { $($name:literal $descriptor:literal => $function:expr,)* })*) => {
        pub static TABLE: &[Intrinsic] = &[$($(Intrinsic::new($class, $name, $descriptor, $function),)*)*];
    };
}

table! {
    "java/lang/Math" {
        "sin" "(D)D" => elementary::sin,
        "cos" "(D)D" => elementary::cos,
        "tan" "(D)D" => f64::tan,
        "exp" "(D)D" => elementary::exp,
        "log" "(D)D" => elementary::log,
        "log10" "(D)D" => libm::log10,
        "cbrt" "(D)D" => libm::cbrt,
        "tanh" "(D)D" => f64::tanh,
        "sqrt" "(D)D" => f64::sqrt,
        "pow" "(DD)D" => math::pow,
        "fma" "(DDD)D" => f64::mul_add,
        "fma" "(FFF)F" => f32::mul_add,
    }
    "java/lang/StrictMath" {
        "sqrt" "(D)D" => f64::sqrt,
    }
    "java/lang/Integer" {
        "compress" "(II)I" => |value: u32, mask: u32| Some(bits::compress(value.into(), mask.into())? as u32),
        "expand" "(II)I" => |value: u32, mask: u32| Some(bits::expand(value.into(), mask.into())? as u32),
    }
    "java/lang/Long" {
        "compress" "(JJ)J" => bits::compress,
        "expand" "(JJ)J" => bits::expand,
    }
    "java/lang/System" {
        "nanoTime" "()J" => || Some(clock::nano_time()),
        "currentTimeMillis" "()J" => || Some(clock::current_time_millis()),
    }
    "java/lang/Object" {
        "clone" "()Ljava/lang/Object;" => objects::clone,
    }
    "java/lang/Class" {
        "isHidden" "()Z" => objects::is_hidden,
    }
    "java/lang/ref/Reference" {
        "clear0" "()V" => objects::clear_reference,
    }
    "java/lang/reflect/Array" {
        "newArray" "(Ljava/lang/Class;I)Ljava/lang/Object;" => objects::new_array,
    }
    "java/lang/StringLatin1" {
        "equals" "([B[B)Z" => arrays::equals::<u8>,
        "hashCode" "([B)I" => strings::hash::<u8>,
        "compareTo" "([B[B)I" => strings::compare::<u8>,
        "compareToUTF16" "([B[B)I" => strings::compare_mixed::<u8, u16>,
        "indexOfChar" "([BIII)I" => strings::index_of_unit::<1>,
        "indexOf" "([BI[BII)I" => strings::index_of::<1>,
        "indexOf" "([B[B)I" => |text: Array<u8>, s: Array<u8>| strings::index_of::<1>(text, text.len(), s, s.len(), 0),
        "inflate" "([BI[CII)V" => strings::inflate::<u16>,
        "inflate" "([BI[BII)V" => strings::inflate::<u8>,
    }
    "java/lang/StringUTF16" {
        "equals" "([B[B)Z" => arrays::equals::<u8>,
        "hashCode" "([B)I" => strings::hash::<u16>,
        "compareTo" "([B[B)I" => strings::compare::<u16>,
        "compareToLatin1" "([B[B)I" => strings::compare_mixed::<u16, u8>,
        "indexOfChar" "([BIII)I" => strings::index_of_unit::<2>,
        "indexOfUnsafe" "([BI[BII)I" => strings::index_of::<2>,
        "indexOfLatin1Unsafe" "([BI[BII)I" => strings::index_of_latin1,
        "compress" "([CI[BII)I" => strings::compress::<u16, 0xff>,
        "compress" "([BI[BII)I" => strings::compress::<u8, 0xff>,
        "getChars" "([BII[CI)V" => strings::get_chars,
        "toBytes" "([CII)[B" => strings::to_bytes,
    }
    "java/lang/StringCoding" {
        "countPositives" "([BII)I" => strings::count_positives,
        "hasNegatives" "([BII)Z" => strings::has_negatives,
        "implEncodeISOArray" "([BI[BII)I" => strings::compress::<u8, 0xff>,
        "implEncodeAsciiArray" "([CI[BII)I" => strings::compress::<u16, 0x7f>,
    }
    "sun/nio/cs/ISO_8859_1$Encoder" {
        "implEncodeISOArray" "([CI[BII)I" => strings::compress::<u16, 0xff>,
    }
    "java/util/Arrays" {
        "equals" "([B[B)Z" => arrays::equals::<u8>,
        "equals" "([C[C)Z" => arrays::equals::<u16>,
        "equals" "([I[I)Z" => arrays::equals::<u32>,
        "equals" "([J[J)Z" => arrays::equals::<u64>,
        "fill" "([ZZ)V" => arrays::fill::<u8>,
        "fill" "([BB)V" => arrays::fill::<u8>,
        "fill" "([CC)V" => arrays::fill::<u16>,
        "fill" "([SS)V" => arrays::fill::<u16>,
        "fill" "([II)V" => arrays::fill::<u32>,
        "fill" "([JJ)V" => arrays::fill::<u64>,
        "fill" "([FF)V" => arrays::fill::<f32>,
        "fill" "([DD)V" => arrays::fill::<f64>,
        "fill" "([ZIIZ)V" => arrays::fill_range::<u8>,
        "fill" "([BIIB)V" => arrays::fill_range::<u8>,
        "fill" "([CIIC)V" => arrays::fill_range::<u16>,
        "fill" "([SIIS)V" => arrays::fill_range::<u16>,
        "fill" "([IIII)V" => arrays::fill_range::<u32>,
        "fill" "([JIIJ)V" => arrays::fill_range::<u64>,
        "fill" "([FIIF)V" => arrays::fill_range::<f32>,
        "fill" "([DIID)V" => arrays::fill_range::<f64>,
    }
    "java/util/DualPivotQuicksort" {
        "insertionSort" "([III)V" => sorts::sort::<i32>,
        "insertionSort" "([JII)V" => sorts::sort::<i64>,
        "insertionSort" "([FII)V" => sorts::sort::<f32>,
        "insertionSort" "([DII)V" => sorts::sort::<f64>,
        "mixedInsertionSort" "([III)V" => sorts::sort::<i32>,
        "mixedInsertionSort" "([JII)V" => sorts::sort::<i64>,
        "mixedInsertionSort" "([FII)V" => sorts::sort::<f32>,
        "mixedInsertionSort" "([DII)V" => sorts::sort::<f64>,
        "mixedInsertionSort" "([IIII)V" => sorts::sort_mixed::<i32>,
        "mixedInsertionSort" "([JIII)V" => sorts::sort_mixed::<i64>,
        "mixedInsertionSort" "([FIII)V" => sorts::sort_mixed::<f32>,
        "mixedInsertionSort" "([DIII)V" => sorts::sort_mixed::<f64>,
        "partitionDualPivot" "([IIIII)[I" => sorts::partition::<i32, true>,
        "partitionDualPivot" "([JIIII)[I" => sorts::partition::<i64, true>,
        "partitionDualPivot" "([FIIII)[I" => sorts::partition::<f32, true>,
        "partitionDualPivot" "([DIIII)[I" => sorts::partition::<f64, true>,
        "partitionSinglePivot" "([IIIII)[I" => sorts::partition::<i32, false>,
        "partitionSinglePivot" "([JIIII)[I" => sorts::partition::<i64, false>,
        "partitionSinglePivot" "([FIIII)[I" => sorts::partition::<f32, false>,
        "partitionSinglePivot" "([DIIII)[I" => sorts::partition::<f64, false>,
    }
    "jdk/internal/util/ArraysSupport" {
        "vectorizedMismatch" "(Ljava/lang/Object;JLjava/lang/Object;JII)I" => arrays::mismatch,
        "vectorizedHashCode" "(Ljava/lang/Object;IIII)I" => arrays::hash,
    }
    "jdk/internal/misc/Unsafe" {
        "allocateInstance" "(Ljava/lang/Class;)Ljava/lang/Object;" => objects::allocate_instance,
        "allocateMemory0" "(J)J" => raw_memory::allocate,
        "freeMemory0" "(J)V" => raw_memory::free,
        "copyMemory0" "(Ljava/lang/Object;JLjava/lang/Object;JJ)V" => raw_memory::copy,
        "setMemory0" "(Ljava/lang/Object;JJB)V" => raw_memory::fill,
    }
    "java/math/BigInteger" {
        "implMultiplyToLen" "([II[II[I)[I" => big_integers::multiply,
        "implSquareToLen" "([II[II)[I" => big_integers::square,
        "implMontgomeryMultiply" "([I[I[IIJ[I)[I" => big_integers::montgomery_multiply,
        "implMontgomerySquare" "([I[IIJ[I)[I" => big_integers::montgomery_square,
        "implMulAdd" "([I[IIII)I" => big_integers::multiply_and_add,
        "shiftLeftImplWorker" "([I[IIII)V" => big_integers::shift_left,
        "shiftRightImplWorker" "([I[IIII)V" => big_integers::shift_right,
    }
    "java/math/MutableBigInteger" {
        "mulsub" "([I[IIII)I" => big_integers::multiply_and_subtract,
    }
    "java/util/zip/CRC32" {
        "update" "(II)I" => digests::crc32_of_byte,
        "updateBytes0" "(I[BII)I" => digests::crc32,
        "updateByteBuffer0" "(IJII)I" => digests::crc32_of_buffer,
    }
    "java/util/zip/CRC32C" {
        "updateBytes" "(I[BII)I" => digests::crc32c,
        "updateDirectByteBuffer" "(IJII)I" => digests::crc32c_of_buffer,
    }
    "java/util/zip/Adler32" {
        "updateBytes" "(I[BII)I" => digests::adler32,
        "updateByteBuffer" "(IJII)I" => digests::adler32_of_buffer,
    }
    "sun/security/provider/DigestBase" {
        "implCompressMultiBlock0" "([BII)I" => digests::compress_blocks,
    }
    "sun/security/provider/MD5" {
        "implCompress0" "([BI)V" => digests::compress_block,
    }
    "sun/security/provider/SHA" {
        "implCompress0" "([BI)V" => digests::compress_block,
    }
    "sun/security/provider/SHA2" {
        "implCompress0" "([BI)V" => digests::compress_block,
    }
    "sun/security/provider/SHA5" {
        "implCompress0" "([BI)V" => digests::compress_block,
    }
    "com/sun/crypto/provider/GHASH" {
        "processBlocks" "([BII[J[J)V" => digests::ghash,
    }
    "com/sun/crypto/provider/AESCrypt" {
        "implEncryptBlock" "([BI[BI)V" => ciphers::block::<false>,
        "implDecryptBlock" "([BI[BI)V" => ciphers::block::<true>,
    }
    "com/sun/crypto/provider/ElectronicCodeBook" {
        "implECBEncrypt" "([BII[BI)I" => ciphers::blocks::<false, false>,
        "implECBDecrypt" "([BII[BI)I" => ciphers::blocks::<true, false>,
    }
    "com/sun/crypto/provider/CipherBlockChaining" {
        "implEncrypt" "([BII[BI)I" => ciphers::blocks::<false, true>,
        "implDecrypt" "([BII[BI)I" => ciphers::blocks::<true, true>,
    }
    "com/sun/crypto/provider/CounterMode" {
        "implCrypt" "([BII[BI)I" => ciphers::counter,
    }
    "com/sun/crypto/provider/ChaCha20Cipher" {
        "implChaCha20Block" "([I[B)I" => ciphers::chacha20,
        "xor" "([BI[BI[BII)V" => ciphers::mix,
    }
    "com/sun/crypto/provider/Poly1305" {
        "processMultipleBlocks" "([BII[J[J)V" => digests::poly1305,
    }
    "com/sun/crypto/provider/ML_KEM" {
        "implKyberNtt" "([S[S)I" => lattices::transform_for_kem::<false>,
        "implKyberInverseNtt" "([S[S)I" => lattices::transform_for_kem::<true>,
        "implKyberNttMult" "([S[S[S[S)I" => lattices::multiply_for_kem,
    }
    "sun/security/provider/ML_DSA" {
        "implDilithiumAlmostNtt" "([I[I)I" => lattices::transform_for_dsa::<false>,
        "implDilithiumAlmostInverseNtt" "([I[I)I" => lattices::transform_for_dsa::<true>,
    }
    "java/util/Base64$Encoder" {
        "encodeBlock" "([BII[BIZ)V" => ciphers::encode_base64,
    }
    "java/util/Base64$Decoder" {
        "decodeBlock" "([BII[BIZZ)I" => ciphers::decode_base64,
    }
}
