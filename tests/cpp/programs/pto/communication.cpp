// PTO's communication through the windows of an HCCL communicator, whose ranks meet by MPI. The
// argument names a case, most of which have a fault. PE p has the rank `ranks - 1 - p`.
#include <dlfcn.h>
#include <mpi.h>

#include <pto/pto-inst.hpp>
#include <string>

#include "../device.h"
#include "hccl/hccl.h"
#include "pto/comm/async/sdma/sdma_workspace_manager.hpp"
#include "shmem.h"

// These have no public header.
extern "C" HcclResult HcomGetCommHandleByGroup(const char* group, HcclComm* comm);
extern "C" HcclResult HcomGetL0TopoTypeEx(const char* group, uint32_t* topology, uint32_t flag);
extern "C" HcclResult HcclAllocComResourceByTiling(HcclComm, void* stream, void* tiling, void**);
extern "C" int32_t rtStreamCreate(void** stream, int32_t priority);

using namespace pto;
using namespace pto::comm;

constexpr int kRanks = 3, kRows = 6, kCols = 11, kSize = kRows * kCols;

struct Context {
    uint64_t workspace[2];
    uint32_t rank, ranks;
    uint64_t window_bytes, windows[kRanks];
};

struct alignas(64) Window {
    int32_t own[kSize], put[kSize], got[kSize], sum[kSize], broadcast[kSize], scattered[kSize];
    int32_t gathered[kRanks * kSize], most[kSize], total[kSize], doubled[32];
    alignas(64) int32_t arrivals;
    alignas(64) int32_t grid[2][16];
};

using Matrix = GlobalTensor<int32_t, Shape<1, 1, 1, DYNAMIC, kCols>, BaseShape2D<int, 1, kCols>>;
using Staging = Tile<TileType::Vec, int32_t, 4, 8, BLayout::RowMajor, DYNAMIC, DYNAMIC>;

AICORE Matrix matrix(__gm__ int32_t* start, int rows = kRows) { return {start, rows}; }

// A chunked instruction leaves a tile with the shape of its last chunk, so each gets new ones.
template <typename Instruction>
AICORE void with_tiles(Instruction instruction) {
    Staging a(4, 8), b(4, 8), c(4, 8);
    TASSIGN(a, 0);
    TASSIGN<128>(b);
    TASSIGN(c, 256);
    instruction(a, b, c);
}

AICORE void collectives(__gm__ Window* const (&windows)[kRanks]) {
    Matrix ranks[kRanks];
    auto group = ParallelGroup<Matrix>::Create(ranks, kRanks, 0);
    const auto point_at = [&](auto member) {
        for (int rank = 0; rank < kRanks; rank++) {
            ranks[rank] = matrix(windows[rank]->*member);
        }
    };
    Matrix own = matrix(windows[0]->own), whole = matrix(windows[0]->gathered, kRanks * kRows);
    Matrix most = matrix(windows[0]->most), total = matrix(windows[0]->total);
    point_at(&Window::own);
    with_tiles([&](auto& a, auto& b, auto&) { TGATHER(group, whole, a, b); });
    with_tiles([&](auto& a, auto& b, auto&) { TREDUCE(group, most, a, b, ReduceOp::Max); });
    with_tiles([&](auto& a, auto& b, auto& c) { TREDUCE(group, total, a, b, c, ReduceOp::Sum); });
    point_at(&Window::broadcast);
    with_tiles([&](auto& a, auto&, auto&) { TBROADCAST(group, own, a); });
    point_at(&Window::scattered);
    with_tiles([&](auto& a, auto&, auto&) { TSCATTER(group, whole, a); });
}

AICORE void double_up(__gm__ Window* window) {
    using Block = GlobalTensor<int32_t, TileShape2D<int32_t, 4, 8>, BaseShape2D<int32_t, 4, 8>>;
    Block from(window->own), to(window->doubled);
    Tile<TileType::Vec, int32_t, 4, 8> tile;
    TASSIGN(tile, 1024);
    TLOAD(tile, from);
    pipe_barrier(PIPE_ALL);
    TADD(tile, tile, tile);
    pipe_barrier(PIPE_ALL);
    TSTORE<decltype(tile), Block, AtomicType::AtomicAdd>(to, tile);
}

__global__ __vector__ void exchange(__gm__ Context* __in__ context, bool drains) {
    __gm__ Window* windows[kRanks];
    for (int rank = 0; rank < kRanks; rank++) {
        windows[rank] = reinterpret_cast<__gm__ Window*>(context->windows[rank]);
    }
    __gm__ Window *here = windows[context->rank], *next = windows[(context->rank + 1) % kRanks];
    Matrix own = matrix(here->own), got = matrix(here->got), theirs = matrix(next->own);
    Matrix put = matrix(next->put), sum = matrix(windows[0]->sum);
    with_tiles([&](auto& a, auto& b, auto& c) {
        TGET(got, theirs, a, b);
        TPUT(sum, own, c, AtomicType::AtomicAdd);
        assert(c.GetValidRow() == 2 && c.GetValidCol() == 3);
    });
    with_tiles([&](auto& a, auto&, auto&) { TPUT(put, own, a); });
    if (drains) {
        pipe_barrier(PIPE_ALL);
    }
    for (auto& row : next->grid) {
        Signal signal(row);
        TNOTIFY(signal, 5, NotifyOp::Set);
    }
    Signal arrivals(&windows[0]->arrivals);
    TNOTIFY(arrivals, 1, NotifyOp::AtomicAdd);

    Signal first(here->grid[0]);
    while (!TTEST(first, 5, WaitCmp::EQ)) {
    }
    assert(ld_dev(here->put + kSize - 1, 0) != 0 || !drains);
    Signal2D<2, 1> column(here->grid[0], 16);
    TWAIT(column, 4, WaitCmp::GT);
    if (context->rank == 0) {
        TWAIT(arrivals, kRanks, WaitCmp::GE);
        collectives(windows);
    }
    double_up(here);
}

__global__ __vector__ void touch(__gm__ Context* context, int rank) {
    st_dev(1, reinterpret_cast<__gm__ int32_t*>(context->windows[rank]), 0);
}

__global__ __vector__ void load_unplaced(__gm__ int32_t* words) {
    Signal word(words);
    Staging tile(1, 1);
    TLOAD(tile, word);
}

constexpr int32_t number(int rank, int index) { return 100 * (rank % kRanks + 1) + index; }

struct Job : Device {
    int pe = -1, pes = 0;
    uint32_t rank = 0;
    HcclComm comm = nullptr;
    Context* context = nullptr;
    Window* window = nullptr;

    Job() {
        MPI_Comm_rank(MPI_COMM_WORLD, &pe);
        MPI_Comm_size(MPI_COMM_WORLD, &pes);
        rtStreamCreate(&stream, 0);
        HcclRootInfo root = {};
        if (pe == 1) {
            HcclGetRootInfo(&root);
        }
        MPI_Bcast(&root, sizeof root, MPI_BYTE, 1, MPI_COMM_WORLD);
        HcclCommInitRootInfo(pes, &root, pes - 1 - pe, &comm);
        char name[COMM_NAME_MAX_LENGTH], tiling[64] = {};
        HcclComm named = nullptr;
        uint32_t topology = 0, ranks = 0;
        HcclGetCommName(comm, name);
        HcomGetCommHandleByGroup(name, &named);
        HcomGetL0TopoTypeEx(name, &topology, 0);
        HcclGetRankId(named, &rank);
        HcclGetRankSize(named, &ranks);
        HcclAllocComResourceByTiling(named, stream, tiling, reinterpret_cast<void**>(&context));
        const Context copy = read(context);
        assert(topology == 1 && copy.rank == rank && copy.ranks == ranks && ranks == kRanks);
        assert(rank == ranks - 1 - pe && copy.window_bytes == 200 << 20);
        window = reinterpret_cast<Window*>(copy.windows[rank]);
    }

    void meet() {
        HcclBarrier(comm, stream);
        wait();
    }

    void communicate(bool drains) {
        int32_t own[kSize];
        for (int i = 0; i < kSize; i++) {
            own[i] = number(rank, i);
        }
        aclrtMemcpy(window->own, sizeof own, own, sizeof own, ACL_MEMCPY_HOST_TO_DEVICE);
        HcclBarrier(comm, stream);
        exchange<<<1, nullptr, stream>>>(context, drains);
        meet();
        const Window seen = read(window);
        for (int i = 0; i < kSize; i++) {
            assert(seen.put[i] == number(rank + 2, i) && seen.got[i] == number(rank + 1, i));
            assert(seen.broadcast[i] == number(0, i) && seen.scattered[i] == own[i]);
            assert(i >= 32 || seen.doubled[i] == 2 * own[i]);
            assert(rank != 0 || (seen.sum[i] == 3 * number(1, i) && seen.total[i] == seen.sum[i]));
            assert(rank != 0 || seen.most[i] == number(2, i));
        }
        HcclCommDestroy(comm);
    }

    // Rank 1 writes a word of rank 0's window, and rank 0 reads it after `between`.
    template <typename Between>
    void hand_over(Between between) {
        if (rank == 1) {
            touch<<<1, nullptr, stream>>>(context, 0);
            wait();
        }
        between();
        if (rank == 0) {
            read(window->own);
        }
    }
};

__global__ __vector__ void greet(__gm__ int32_t* word, int pe) { aclshmem_int32_p(word, 1, pe); }

// Its heap shares the bridge's window with the communicators.
void use_shmem(Job& job) {
    aclshmemx_init_attr_t attributes = {};
    attributes.my_pe = job.pe;
    attributes.n_pes = job.pes;
    attributes.local_mem_size = 1 << 20;
    strcpy(attributes.ip_port, "tcp://127.0.0.1:8998");
    aclshmemx_init_attr(ACLSHMEMX_INIT_WITH_DEFAULT, &attributes);
    auto* word = static_cast<int32_t*>(aclshmem_calloc(1, sizeof(int32_t)));
    greet<<<1, nullptr, job.stream>>>(word, (job.pe + 1) % job.pes);
    job.meet();
    assert(job.read(word) == 1);
}

int main(int argc, char** argv) {
    const std::string name = argv[1];
    int word = 0, all[kRanks] = {};
    if (name == "before_init") {
        MPI_Barrier(MPI_COMM_WORLD);
    }
    void* library = dlopen("/usr/lib/libmpich.so", RTLD_NOW);
    reinterpret_cast<decltype(&MPI_Init)>(dlsym(library, "MPI_Init"))(&argc, &argv);
    Job job;
    if (name == "right") {
        use_shmem(job);
        job.communicate(true);
        Job().communicate(true);  // A new communicator's windows are zeroed.
    } else if (name == "no_pipe_barrier") {
        job.communicate(false);
    } else if (name == "mpi_barrier") {
        job.hand_over([] { MPI_Barrier(MPI_COMM_WORLD); });
    } else if (name == "allgather") {
        job.hand_over([&] { MPI_Allgather(&job.pe, 1, MPI_INT, all, 1, MPI_INT, MPI_COMM_WORLD); });
        all[job.pe] *= 2;
        MPI_Allgather(MPI_IN_PLACE, 0, MPI_INT, all, 1, MPI_INT, MPI_COMM_WORLD);
        assert(all[0] == 0 && all[1] == 2 && all[2] == 4);
    } else if (name == "broadcast_from_writer" || name == "broadcast_from_another") {
        const int root = name == "broadcast_from_writer" ? 1 : 0;
        job.hand_over([&] { MPI_Bcast(&word, 1, MPI_INT, root, MPI_COMM_WORLD); });
    } else if (name == "unawaited_barrier") {
        job.hand_over([&] { HcclBarrier(job.comm, job.stream); });
        job.wait();
    } else if (name == "early_destroy") {
        if (job.rank == 1) {
            touch<<<1, nullptr, job.stream>>>(job.context, 0);
            job.wait();
        }
        HcclCommDestroy(job.comm);
    } else if (name == "absent_rank" && job.rank != 1) {
        job.meet();
    } else if (name == "two_roots") {
        MPI_Bcast(&word, 1, MPI_INT, job.pe == 0, MPI_COMM_WORLD);
    } else if (name == "two_sizes") {
        MPI_Bcast(all, 1 + (job.pe == 0), MPI_INT, 0, MPI_COMM_WORLD);
    } else if (name == "unsent_root_info") {
        const HcclRootInfo blank = {};
        HcclCommInitRootInfo(job.pes, &blank, job.pe, &job.comm);
    } else if (name == "destroyed") {
        HcclCommDestroy(job.comm);
        job.meet();
    } else if (name == "unplaced_tile") {
        load_unplaced<<<1, nullptr, job.stream>>>(job.window->own);
        job.wait();
    } else if (name == "other_mpi_call") {
        dlsym(library, "MPI_Allreduce");
    } else if (name == "sdma") {
        sdma::SdmaWorkspaceManager().Init();
    }
    MPI_Finalize();
    dlclose(library);
}
