// CCU kernels for a Python host. Each takes one buffer, its token, and a number.
#include <ccu/ccu_primitives.hpp>

#include "cosim/ccu_setup.h"

using namespace AscendC::ccu;
using cosim::CcuSetup;

namespace {

constexpr uint64_t kRow = 64;

Variable Holding(uint64_t value) {
    Variable variable;
    variable = value;
    return variable;
}

struct Arguments {
    Variable buffer, token, number, length = Holding(kRow);
    Event done;

    Arguments() {
        LoadArg(buffer, 0);
        LoadArg(token, 1);
        LoadArg(number, 2);
    }

    LocalAddr Row(uint64_t row) { return At<LocalAddr>(buffer, token, row); }

    template <typename Place>
    static Place At(const Variable& base, const Variable& key, uint64_t row) {
        Place place;
        place.addr = base;
        place.addr += Holding(row * kRow);
        place.token = key;
        return place;
    }
};

// Two PEs that have told each other where their buffers are.
struct Pair : Arguments {
    ChannelHandle channel;

    explicit Pair(const CcuSetup& setup) : channel(setup.channels[0]) {
        WriteVariableWithNotify(channel, buffer, 0, 0, 1);
        WriteVariableWithNotify(channel, token, 1, 0, 2);
        NotifyWait(channel, 0, 3);
    }
    ~Pair() {
        NotifyRecord(channel, 1);
        NotifyWait(channel, 1);
    }

    RemoteAddr PeersRow(uint64_t row) {
        return At<RemoteAddr>(GetResByChannel<Variable>(channel, 0),
                              GetResByChannel<Variable>(channel, 1), row);
    }
};

Func add_twice([](Variable address, Variable amount) {
    Variable value;
    Load(address, value);
    value += amount;
    value = value + amount;
    Store(address, value);
});

Func ends_in_a_branch([](Variable value) {
    CCU_IF(value == 0) { value = 1; }  // branch_ends_a_func
});

}  // namespace

// Row 0 is the source of everything, and each operation has a row of its own for its result.
CcuResult transfers(const CcuSetup& setup) {
    Pair p(setup);
    const HcclDataType type = setup["dtype"];
    const HcclReduceOp op = setup["op"];
    Array<CcuBuffer> buffers(2);
    LocalCopy(p.Row(1), p.Row(0), p.length, p.done, 1);
    Read(p.channel, p.Row(2), p.PeersRow(0), p.length, p.done, 2);
    Write(p.channel, p.PeersRow(3), p.Row(0), p.length, p.done, 4);
    LocalReduce(p.Row(4), p.Row(0), p.length, type, op, p.done, 8);
    ReadReduce(p.channel, p.Row(5), p.PeersRow(0), p.length, type, op, p.done, 16);
    WriteReduce(p.channel, p.PeersRow(6), p.Row(0), p.length, type, op, p.done, 32);
    LocalCopy(buffers[0], p.Row(0), p.length, p.done, 64);
    Read(p.channel, buffers[1], p.PeersRow(0), p.length, p.done, 128);
    EventWait(p.done, 255);
    Write(p.channel, p.PeersRow(7), buffers[0], p.length, p.done);
    EventWait(p.done);
    LocalReduce(buffers.data(), 2, type, type, op, p.length, p.done);
    EventWait(p.done);
    LocalCopy(p.Row(8), buffers[0], p.length, p.done);
    return EventWait(p.done);
}

// Stores a word for each construct.
CcuResult control(const CcuSetup& setup) {
    Arguments a;
    Array<Variable> out(6);
    const Variable one = Holding(1);
    for (uint32_t i = 0; i < out.size(); i++) {
        out[i] = 0;
    }
    CCU_IF(a.number == 3) {
        out[0] = 30;
        CCU_IF(a.number != 3) { out[0] = 31; }
    }
    CCU_ELSE {
        CCU_IF(a.number == 4) { out[0] = 40; }
        CCU_ELSE { out[0] = 50; }
    }
    Variable turns = Holding(0);
    CCU_WHILE(turns != 5) {
        turns += one;
        out[1] += a.number;
    }
    CCU_DO {
        turns += one;
        out[2] += one;
    }
    CCU_WHILE(turns != 8);
    for (uint64_t value : setup.list("values")) {
        out[3] += Holding(value);
    }
    Variable alias(out[4]), copy;
    copy = out[4];
    alias = 7;
    out[5] = copy;
    Store(a.buffer, out, out.size());
    CallFunc<add_twice>(a.buffer, a.number);
    CallFunc<add_twice>(a.buffer, one);
    EventRecord("own", 2);
    return EventWait("own", 2);
}

// Copies rows 0 to 3 to rows 4 to 7, and row 0 to row 8. The copies use events of no Array.
CcuResult loops(const CcuSetup&) {
    Arguments a;
    std::vector<Event> events(2);
    Array<CcuBuffer> buffers(2);
    const LocalAddr from = a.Row(0), to = a.Row(4), last = a.Row(8);
    Func through_a_buffer([&] {
        LocalCopy(buffers[0], from, a.length, events[0]);
        EventWait(events[0]);
        LocalCopy(to, buffers[0], a.length, events[0]);
        EventWait(events[0]);
    });
    Func direct([&] {
        LocalCopy(last, from, a.length, a.done);
        EventWait(a.done);
    });
    LoopGroup group(LoopGroupConfig{1, 1, kRow, 1, 1}, 3,
                    {Loop(a.number, direct), Loop(LoopConfig{2 * kRow, 2}, through_a_buffer)});
    return CCU_SUCCESS;
}

// What follows is faulty. The line that a finding has to name ends in the function's name.

CcuResult notifies_before_the_data(const CcuSetup& setup) {
    Pair p(setup);
    Write(p.channel, p.PeersRow(1), p.Row(0), p.length, p.done);  // notifies_before_the_data
    NotifyRecord(p.channel, 2);
    NotifyWait(p.channel, 2);
    LocalCopy(p.Row(2), p.Row(1), p.length, p.done, 2);  // notifies_before_the_data
    return EventWait(p.done, 3);
}

CcuResult waits_for_ever(const CcuSetup&) {
    Arguments a;
    return EventWait(a.done);  // waits_for_ever
}

CcuResult subtracts(const CcuSetup&) {
    Arguments a;
    a.number = a.number - a.length;  // subtracts
    return CCU_SUCCESS;
}

CcuResult adds_a_number(const CcuSetup&) {
    Arguments a;
    a.number += 1;  // adds_a_number
    return CCU_SUCCESS;
}

CcuResult compares_by_less(const CcuSetup&) {
    Arguments a;
    CCU_IF(a.number < 2) {}  // compares_by_less
    return CCU_SUCCESS;
}

CcuResult notifies_in_a_loop(const CcuSetup& setup) {
    Func body([&] { NotifyRecord(setup.channels[0], 0); });  // notifies_in_a_loop
    Loop loop(LoopConfig{0, 1}, body);
    return CCU_SUCCESS;
}

CcuResult has_a_lone_else(const CcuSetup&) {
    Arguments a;
    CCU_IF(a.number == 0) {}
    a.number = 1;
    CCU_ELSE {}  // has_a_lone_else
    return CCU_SUCCESS;
}

CcuResult returns_from_a_branch(const CcuSetup&) {
    Arguments a;
    CCU_IF(a.number == 0) { return CCU_SUCCESS; }  // returns_from_a_branch
    return CCU_SUCCESS;
}

CcuResult has_a_lone_do(const CcuSetup&) {
    Arguments a;
    CCU_DO {}  // has_a_lone_do
    a.number = 1;
    return CCU_SUCCESS;
}

CcuResult sums_fp8(const CcuSetup&) {
    Arguments a;
    Array<CcuBuffer> two(2);
    const auto fp8 = HCCL_DATA_TYPE_FP8E4M3, fp32 = HCCL_DATA_TYPE_FP32;
    return LocalReduce(two.data(), 2, fp8, fp32, HCCL_REDUCE_SUM, a.length, a.done);  // sums_fp8
}

CcuResult wants_too_many_buffers(const CcuSetup&) {
    Array<CcuBuffer> buffers(2048);  // wants_too_many_buffers
    return CCU_SUCCESS;
}

CcuResult never_returns(const CcuSetup&) {
    for (;;) {
        Array<Variable> more(1000);  // never_returns
    }
}

CcuResult signals_nobody(const CcuSetup&) {
    Arguments a;
    return EventRecord("nobody");  // signals_nobody
}

CcuResult reads_no_parameter(const CcuSetup& setup) {
    return setup["absent"];  // reads_no_parameter
}

CcuResult moves_after_a_group(const CcuSetup&) {
    Arguments a;
    Func body([&] { a.number = 1; });
    LoopGroup group(LoopGroupConfig{}, 1, {Loop(LoopConfig{0, 1}, body)});  // moves_after_a_group
    a.length = a.number;                                                    // moves_after_a_group
    return CCU_SUCCESS;
}

CcuResult branch_ends_a_func(const CcuSetup&) {
    Arguments a;
    return CallFunc<ends_in_a_branch>(a.number);
}

CcuResult branches_before_a_call(const CcuSetup&) {
    Arguments a;
    CCU_IF(a.number == 0) { a.number = 1; }  // branches_before_a_call
    return CallFunc<add_twice>(a.buffer, a.number);
}

CcuResult reduces_lone_buffers(const CcuSetup&) {
    Arguments a;
    CcuBuffer b[2];
    const auto type = HCCL_DATA_TYPE_INT32;
    CCU_IF(a.number == 9) {
        LocalReduce(b, 2, type, type, HCCL_REDUCE_SUM, a.length, a.done);  // reduces_lone_buffers
    }
    return CCU_SUCCESS;
}

CcuResult reserves_too_few(const CcuSetup&) {
    Arguments a;
    Variable three_copies = Holding(2ULL << 55 | 1ULL << 41), offsets = Holding(0);
    Func body([&] { EventWait(a.done, 0); });
    const Loop loop(LoopConfig{0, 1}, body);
    LoopGroup group(three_copies, offsets, 2, {loop});  // reserves_too_few
    return CCU_SUCCESS;
}

CcuResult gives_up(const CcuSetup&) { return CCU_E_INTERNAL; }
