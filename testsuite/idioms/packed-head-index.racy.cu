//xfail:race
//
// Heads are laid out half as far apart as they are long, so neighbouring heads overlap.
__global__ void scale(float *out, unsigned tokens, unsigned heads, unsigned width) {
  const unsigned packs = width / 4, id = blockIdx.x * 128 + threadIdx.x;
  if (id >= tokens * heads * packs) return;
  const unsigned pair = id / packs, token = pair / heads, head = pair % heads;
  float *row = out + token * heads * width + head * (width / 2);
  reinterpret_cast<float4 *>(row)[id % packs] = make_float4(id, 0, 0, 0); //~ race
}

void run(float *out, unsigned tokens, unsigned heads, unsigned width) {
  if (tokens < 1 || tokens > 4096 || heads < 1 || heads > 128) return;
  if (width < 8 || width > 512 || width % 8 != 0) return;
  scale<<<(tokens * heads * (width / 4) + 127) / 128, 128>>>(out, tokens, heads, width);
}
