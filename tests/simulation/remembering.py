"""Histories in which devices remember, correct and purge the same things while apart."""

from simulation.everything import WholeWorld


class RememberingWorld(WholeWorld):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._remembered = set()

    def weights(self):
        faults = super(WholeWorld, self).weights()
        return faults | {self.write: 2, self.edit_note: 0, self.remember: 40, self.purge: 8}

    def remember(self, device):
        known = [id for id in self._within_reach(device) if id in self._remembered]
        old = self.rng.choice(known) if known and self.rng.random() < 0.6 else None
        word = f"vault{next(self._numbers):04}q"
        text = f"The gate opens with {word}."
        if old:  # it may outdate other corrections too
            self.unwanted |= self._remembered
        how = {"everywhere": True, "replaces": old}
        if kept := self._attempt(device, lambda memory: memory.remember(text, **how)):
            self.acknowledged[kept.id] = {
                **{"t": kept.t, "kind": "remembered", "ns": kept.ns, "text": text, "id": kept.id},
                **({"replaces": old} if old else {}),
            }
            self._remembered.add(kept.id)
            self._messages[kept.id], self.ledger.secrets[kept.id] = text, word
            self.fired["corrected" if old else "remembered"] += 1
        if device.is_mounted:
            device.back_up()
