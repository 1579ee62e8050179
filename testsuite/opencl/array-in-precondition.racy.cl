//xfail:race
//--local_size=[8,8] --num_groups=[1,1] --requires=shape.strides[1]==4
// With a row stride of 4 and 8 columns, neighbouring rows overlap.
typedef struct { long dims[2]; long strides[2]; } Shape;
kernel void clear(global float *out, Shape shape) {
  out[get_local_id(1) * shape.strides[1] + get_local_id(0)] = 0.0f; //~ race
}
