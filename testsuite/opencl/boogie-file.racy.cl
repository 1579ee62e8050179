//xfail:NOT_ALL_VERIFIED
//--local_size=64 --num_groups=1 --boogie-file=${KERNEL_DIR}/boogie-file.axioms

// The axioms of a Boogie file constrain an uninterpreted function.
DECLARE_UF_BINARY(combine, unsigned, unsigned, unsigned);

__kernel void scatter(__global int *out) { out[combine(get_local_id(0), 1)] = get_local_id(0); } //~ race
