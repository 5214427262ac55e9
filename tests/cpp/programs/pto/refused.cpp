// Each line with a comment must be a compile error whose message holds the comment's words.
#include <pto/pto-inst.hpp>

using namespace pto;

__global__ AICORE void kernel(__gm__ int32_t* words, __gm__ float* reals) {
    GlobalTensor<int32_t, Shape<>, Stride<>> workspace(words);
    GlobalTensor<float, Shape<>, Stride<>> of_floats(reals);
    Tile<TileType::Vec, int32_t, 1, 8> ub;
    Tile<TileType::Mat, int32_t, 1, 8> l1;
    Tile<TileType::Vec, int32_t, 1, 7> ragged;                     // multiples of 32 B
    Tile<TileType::Acc, float, 16, 16> sums;                       // does not model a Tile outside
    Shape<1, 1, 1, 1, DYNAMIC> shape(8, 8);                        // one for each that is DYNAMIC
    SYNCALL<SyncAllMode::Soft>(words);                             // no matching function
    SYNCALL<SyncAllMode::Soft>(of_floats);                         // hold int32_t
    SYNCALL<SyncAllMode::Soft, SyncCoreType::Mix>(workspace, ub);  // only a UB tile is for AIVOnly
    SYNCALL<SyncAllMode::Soft>(workspace, l1);                     // on 950 cube cores cannot
    pto::TMATMUL(ub, ub, ub);                                      // no member named 'TMATMUL'
    TLOAD(l1, workspace);  // does not model an instruction on a Tile outside UB
    comm::Signal word(words);
    TLOAD(ub, word);                               // static valid shape is that of
    comm::TPUT(of_floats, of_floats, ub);          // have the element type
    comm::TWAIT(of_floats, 1, comm::WaitCmp::EQ);  // a signal is an int32_t
    comm::TPUT_ASYNC(word, word);                  // no member named 'TPUT_ASYNC'
    comm::ParallelGroup<comm::Signal> group;
    comm::TGATHER<comm::CollEngine::CCU>(group, word, ub);  // does not model PTO's CollEngine::CCU
}

int main() {}
