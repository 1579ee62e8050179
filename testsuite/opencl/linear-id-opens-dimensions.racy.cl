//xfail:NOT_ALL_VERIFIED
//--cl-std=CL2.0

// The linear id reads every dimension.
kernel void fill(global int *a) { a[get_local_id(0)] = get_local_linear_id(); } //~ needs-precondition
