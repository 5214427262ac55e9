// A C++ host on one PE. Its argument names a case; the line that fails ends in that name.
#include <ccu/ccu_launch.h>
#include <ccu/ccu_res.h>
#include <hccl/hccl_ccu_res.h>
#include <hccl/hccl_comm.h>

#include <ccu/ccu_primitives.hpp>
#include <string>

#include "../device.h"

using namespace AscendC::ccu;

// Its argument points to a pointer, through which it stores 42.
CcuResult Follow(CcuKernelArg buffers) {
    Array<CcuBuffer> taken(*static_cast<uint32_t*>(buffers));
    Variable table, address, value;
    LoadArg(table, 0);
    Load(table, address);
    value = 42;
    return Store(address, value);
}

CcuResult Fail() { return CCU_E_PARA; }

CcuResult add(CcuInsHandle instance, uint32_t buffers, CcuKernelHandle* kernel, uint32_t die = 0) {
    const void* given[] = {&buffers};
    return HcommCcuKernelRegister(instance, die, "Follow", (void*)Follow, given, 1, kernel);  // die
}

CcuInsHandle make_instance() {
    HcommCcuResDescHandle dies[2];
    uint32_t free = 0;
    for (uint32_t die : {0, 1}) {
        HcommCcuInsResDescCreate(die, &dies[die]);
        assert(HcommCcuQueryRemainResDesc(dies[die]) == CCU_SUCCESS);
    }
    HcommCcuInsResDescQueryNum(dies[0], HCOMM_CCU_RES_TYPE_CCU_BUF, &free);
    assert(free == 1536);
    HcommCcuInsResDescSetNum(dies[0], HCOMM_CCU_RES_TYPE_CCU_BUF, 1000);
    CcuInsHandle instance, second;
    assert(HcommCcuInsCreate(dies, 1, &instance) == CCU_SUCCESS);
    assert(HcommCcuInsCreateDefault(nullptr, 0, &second) == CCU_E_UNAVAIL);
    return instance;
}

void use_the_communicator(HcclComm comm) {
    void *made, *found;
    uint64_t size;
    assert(HcclEngineCtxGet(comm, "op", COMM_ENGINE_CCU, &found, &size) == HCCL_E_NOT_FOUND);
    HcclEngineCtxCreate(comm, "op", COMM_ENGINE_CCU, 24, &made);
    HcclEngineCtxGet(comm, "op", COMM_ENGINE_CCU, &found, &size);
    assert(found == made && size == 24);
    CommLink* links;
    uint32_t count;
    EndpointAttrDieId die = 9;
    HcclRankGraphGetLinks(comm, 0, 0, 0, &links, &count);
    HcclRankGraphGetEndpointInfo(comm, 0, &links->srcEndpointDesc, ENDPOINT_ATTR_DIE_ID, 4, &die);
    assert(count == 0 && die == 0);
    HcclGetHcclBuffer(comm, &found, &size);
    aclrtMemset(static_cast<char*>(found) + size - 1, 1, 0, 1);
}

int main(int, char** argv) {
    const std::string name = argv[1];
    Device device;
    HcclRootInfo info;
    HcclComm comm;
    ThreadHandle thread;
    HcclGetRootInfo(&info);
    HcclCommInitRootInfo(1, &info, 0, &comm);
    HcclThreadAcquireWithStream(comm, COMM_ENGINE_CCU, device.stream, 0, &thread);
    use_the_communicator(comm);
    const CcuInsHandle instance = make_instance();
    HcclCommAssignCcuIns(comm, instance);
    if (name == "outside") Variable stray;  // outside

    // One round has no room for both. Two rounds have, since they share.
    CcuKernelHandle first, second;
    HcommCcuKernelRegisterStart(instance);
    assert(add(instance, 900, &first, name == "die" ? 2 : 0) == CCU_SUCCESS);
    assert(add(instance, 900, &second) == CCU_E_UNAVAIL);
    if (name == "open") HcommCcuKernelRegisterStart(instance);  // open
    HcommCcuKernelRegisterEnd(instance);
    HcommCcuKernelRegisterStart(instance);
    assert(HcommCcuKernelRegister(instance, 0, "", (void*)Fail, nullptr, 0, &second) == CCU_E_PARA);
    HcommCcuKernelRegisterEnd(instance);
    HcommCcuKernelRegisterStart(instance);
    assert(add(instance, 900, &second) == CCU_SUCCESS);

    uint64_t *word = device.zeros<uint64_t>(1), **table = device.zeros<uint64_t*>(1);
    aclrtMemcpy(table, 8, &word, 8, ACL_MEMCPY_HOST_TO_DEVICE);
    if (name == "early") HcommCcuKernelLaunch(thread, second, &table, 1);  // early
    HcommCcuKernelRegisterEnd(instance);
    if (name == "dropped") HcommCcuKernelLaunch(thread, first, &table, 1);  // dropped
    if (name == "count") HcommCcuKernelLaunch(thread, second, &table, 0);   // count
    if (name == "owned") HcommCcuInsDestroy(instance);                      // owned
    uint32_t count = 0;
    HcommCcuGetTaskArgsNum(second, &count);
    HcommCcuKernelLaunch(thread, second, &table, count);
    uint64_t* copy = device.zeros<uint64_t>(1);
    HcommLocalCopyOnThread(thread, copy, word, 8);
    device.wait();
    assert(device.read(word) == 42 && device.read(copy) == 42);

    HcclCommDestroy(comm);
    HcommCcuInsDestroy(make_instance());
    return 0;
}
