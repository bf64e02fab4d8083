//! What keeps a loop from being vectorised, or from being shared among cores, in the words of `brolga explain`.

use brolga_runtime::observer::Obstacle;

const fn obstacle(reason: &'static str, advice: &'static str) -> Obstacle {
    Obstacle { reason, advice }
}

pub const CALL: Obstacle = obstacle(
    "it makes a call",
    "A call stays if its method is large, recursive or of many classes. Move it out of the loop, or split the loop in two.",
);
pub const ALLOCATION: Obstacle =
    obstacle("it allocates", "Keep the results in arrays of numbers, or allocate before the loop.");
pub const SYNCHRONIZATION: Obstacle =
    obstacle("it synchronises", "Take the lock, or make the atomic update, once outside the loop.");
pub const VOLATILE: Obstacle = obstacle(
    "it has a volatile access",
    "Read the variable into a local one before the loop, and write it afterwards.",
);
pub const RAW_MEMORY: Obstacle =
    obstacle("it uses a buffer, a memory segment or Unsafe", "Copy the data to an array in bulk, and loop over that.");
pub const REFERENCE_STORE: Obstacle =
    obstacle("it stores a reference", "Store numbers or indices, and the objects in a loop of their own.");
pub const SWITCH: Obstacle =
    obstacle("it has a switch of more than four cases", "Use `if`, or look the result up in an array.");
pub const MATH_FUNCTION: Obstacle =
    obstacle("it calls a function of Math that has no vector form", "`exp`, `log`, `sin`, `cos` and `sqrt` have one.");
pub const REMAINDER: Obstacle = obstacle("it takes a floating-point remainder", "");
pub const NO_INSTRUCTION: Obstacle = obstacle("the CPU has no vector form of one of its operations", "");
pub const CARRIED_VALUE: Obstacle = obstacle(
    "an iteration needs a value from the one before",
    "Sums, minima and counters may be carried. Move any other recurrence, such as a random generator, to a loop of its own.",
);
pub const CARRIED_ELEMENT: Obstacle = obstacle(
    "an iteration may use what an earlier one has stored",
    "Write to a second array, where the algorithm allows it.",
);
pub const CONFLICTING_STORES: Obstacle =
    obstacle("two iterations may store to the same element", "Work out the indices in one loop, and store in another.");
pub const INNER_STORES: Obstacle = obstacle("an inner loop stores along a row, which suits that loop better", "");
pub const CARRIED_CHECK: Obstacle =
    obstacle("an inner loop tests what it may have stored", "Store to a second array, where the algorithm allows it.");
pub const UNIFORM_STORE: Obstacle = obstacle(
    "each iteration stores to the same place, and uses what is there",
    "Keep the value in a local variable, and store it after the loop.",
);
pub const MANY_STORES: Obstacle = obstacle("it stores to too many places", "Split it into several loops.");
pub const LARGE_BODY: Obstacle = obstacle("its body is too large", "Split it into several loops.");
pub const LARGE_FRAME: Obstacle = obstacle("it needs too large a frame", "Split it into several loops.");
pub const TANGLED: Obstacle =
    obstacle("its inner loops are not properly nested", "Avoid a `break` or `continue` that leaves two loops at once.");
pub const IRREDUCIBLE: Obstacle = obstacle("it has more than one way in", "");
pub const NEEDS_MASKS: Obstacle = obstacle("its groups need masks", "");
/// Narrow lanes are only ever a first attempt, so no user sees this.
pub const NEEDS_WIDER_LANES: Obstacle = obstacle("its values do not fit narrow lanes", "");
pub const TOO_SHORT: Obstacle =
    obstacle("it makes too few iterations", "Make the longest loop of the nest the innermost one.");
pub const NO_GAIN: Obstacle =
    obstacle("vectors would be no faster", "They gain most where neighbouring iterations use neighbouring elements.");
pub const SHARED_INSIDE: Obstacle = obstacle("a loop inside it is shared among cores", "");
pub const NOT_COUNTED: Obstacle = obstacle(
    "its number of iterations is not known when it starts",
    "Count by a constant step, towards a limit that the loop does not change.",
);
pub const LITTLE_WORK: Obstacle = obstacle("it does too little for that to pay", "");
pub const UNKNOWN_OBJECT: Obstacle =
    obstacle("it follows links to what it stores to", "Keep the objects in an array, and index that.");
pub const SCATTERED_ADDRESSES: Obstacle = obstacle(
    "it does not go straight up through a buffer or a memory segment",
    "Copy the data to an array in bulk, and loop over that.",
);
pub const LATE_EXIT: Obstacle = obstacle(
    "an iteration is safe only if the one before has not ended the loop",
    "Work out the limit before the loop, and test only that.",
);
pub const VECTOR_API: Obstacle = obstacle("its method uses the Vector API", "");
pub const NOT_PACKED: Obstacle = obstacle(
    "one of its operations on vectors is left to scalar code",
    "Keep to one species in a `static final` field, and move shuffles and reductions out of the loop.",
);
