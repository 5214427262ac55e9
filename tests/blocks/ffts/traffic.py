"""Constrained-random commands: several launches at once, mostly sensible, sometimes not."""

import random

from ascend_hdl.formats.ffts import PIPES, SYNC_BASE_ADDRESS, Op

SHAPES = [(1, 2), (1, 2), (1, 2), (1, 1), (0, 1), (1, 0), (0, 2)]


def message(mode, flag):
    return flag << 8 | mode << 4 | 1


class Traffic:
    def __init__(self, board):
        self.board = board
        self.sent = 0

    @property
    def model(self):
        return self.board.model

    def run(self, commands):
        actions = {
            self.launch: 3,
            self.start: 6,
            self.finish: 1.5,
            self.set: 20,
            self.round: 8,
            self.wait: 25,
            self.intra_block: 12,
            self.flood: 1,
            self.garbage: 8,
        }
        end = self.sent + commands
        while self.sent < end:
            random.choices(list(actions), list(actions.values()))[0]()

    def send(self, op, **fields):
        self.sent += 1
        usual = {"tag": self.sent & 0xFFFF, "pipe": random.randrange(PIPES)}
        self.board.send(op, **usual | fields)

    def running(self):
        """The cores that may give commands."""
        cores = self.model.cores.items()
        return [number for number, core in cores if core.block and self.model.is_whole(core.block)]

    def flag(self):
        """Mostly from a few, so that sets and waits meet."""
        return random.choice([0, 15, 15, 15, random.randrange(16)])

    def launch(self):
        unused = [n for n in range(len(self.model.cores)) if n not in self.model.launches]
        if len(self.model.launches) >= 3:
            return
        number, (cubes, vectors) = random.choice(unused), random.choice(SHAPES)
        blocks = random.choice([1, 1, 2, 2, 3, 5])
        shape = {"blocks": blocks, "cubes": cubes, "vectors": vectors}
        self.send(Op.LAUNCH, launch=number, enabled=random.random() < 0.9, **shape)
        for _ in range(blocks - (random.random() < 0.2)):
            self.start(number)

    def start(self, number=None):
        if not self.model.launches:
            return
        launch = self.model.launches.get(number) or random.choice([*self.model.launches.values()])
        evict = random.random() < 0.2
        running = self.running()

        def pick(cores):
            return sorted(cores, key=lambda core: (core in running and not evict, random.random()))

        cube, (vector0, vector1) = pick(self.model.cubes)[0], pick(self.model.vectors)[:2]
        before = len(launch.blocks)
        self.send(Op.START, launch=launch.number, cube=cube, vector0=vector0, vector1=vector1)
        for block in launch.blocks[before:]:
            for core in block.cubes + block.vectors:
                if random.random() < 0.93:
                    self.send(Op.SET_BASE, core=core, address=SYNC_BASE_ADDRESS)

    def finish(self):
        if self.model.launches:
            self.send(Op.FINISH, launch=random.choice([*self.model.launches]))

    def some_core(self):
        return random.sample(running, 1) if (running := self.running()) else []

    def set(self):
        for core in self.some_core():
            self.send(Op.SET, core=core, message=message(random.randrange(3), self.flag()))

    def round(self, repeats=1):
        """Every running core of one launch sets one flag."""
        for core in self.some_core():
            launch = self.model.cores[core].block.launch
            peers = [c for c in self.running() if self.model.cores[c].block.launch is launch]
            bits = message(random.choice([0, 0, 1, 2]), self.flag())
            for peer in random.sample(peers * repeats, len(peers) * repeats):
                self.send(Op.SET, core=peer, message=bits)

    def wait(self):
        for core in self.some_core():
            counted = [*+self.model.cores[core].counters]
            intra_block, flag = random.choice([*counted, (False, self.flag())])
            self.send(Op.WAIT_INTRA_BLOCK if intra_block else Op.WAIT, core=core, flag=flag)

    def intra_block(self):
        for core in self.some_core():
            op = random.choice([Op.SET_INTRA_BLOCK, Op.WAIT_INTRA_BLOCK])
            second = random.random() < (0.5 if core in self.model.cubes else 0.05)
            self.send(op, core=core, flag=self.flag() + 16 * second)

    def flood(self):
        for core in self.some_core():
            op = random.choice([Op.SET, Op.SET, Op.SET_INTRA_BLOCK])
            fields = {"message": message(random.randrange(3), self.flag()), "flag": self.flag()}
            for _ in range(17):
                self.send(op, core=core, **fields)

    def garbage(self):
        def number():
            return random.randrange(random.choice([len(self.model.cores), 128]))

        running = self.running()
        core = random.choice([number(), *self.some_core()])
        if core in self.model.cores and self.model.cores[core].block and core not in running:
            return  # Its block has ended, and the protocol lets it say nothing more.
        self.send(
            random.choice(list(Op)),
            core=core,
            message=message(random.randrange(3), self.flag()) ^ 1 << random.randrange(16),
            flag=random.choice([16, 31, 32, 64, 128, random.getrandbits(8)]),
            address=SYNC_BASE_ADDRESS ^ 1 << random.randrange(48),
            launch=random.choice([number(), *self.model.launches]),
            blocks=random.choice([0, 1, 257, 65535]),
            cubes=random.getrandbits(1),
            vectors=random.getrandbits(2),
            enabled=1,
            cube=number(),
            vector0=number(),
            vector1=number(),
        )
