"""Pinocchio's derivatives of the dynamics with frames held."""

import numpy as np
import pinocchio as pin

from tests.support.pinocchio_peer import SWAP, Peer

_KINDS = {"point": pin.ContactType.CONTACT_3D, "weld": pin.ContactType.CONTACT_6D}


class HeldPeer:
    """Pinocchio holds a weld's spatial acceleration, and torsor its classical one: they agree where it is at rest."""

    def __init__(self, peer: Peer, contacts: dict[str, str]) -> None:
        self._peer, self._contacts, self._pin = peer, contacts, (peer.pin_model, peer.pin_model.createData())
        self._held = pin.StdVec_RigidConstraintModel(), pin.StdVec_RigidConstraintData()
        for name, kind in contacts.items():
            frame = peer.pin_model.frames[peer.pin_model.getFrameId(name, pin.FrameType.BODY)]
            place = (frame.parentJoint, frame.placement, pin.LOCAL_WORLD_ALIGNED)
            constraint = pin.RigidConstraintModel(_KINDS[kind], peer.pin_model, *place)
            self._held[0].append(constraint)
            self._held[1].append(constraint.createData())
        pin.initConstraintDynamics(*self._pin, *self._held)

    def derivatives(self, q, v, tau):
        """In Pinocchio's own layout, both ways."""
        pin.constraintDynamics(*self._pin, q, v, tau, *self._held)
        return pin.computeConstraintDynamicsDerivatives(*self._pin, *self._held)

    def constrained_dynamics_derivatives(self, q, v, tau):
        """As torsor's function gives them."""
        peer, forces, start = self._peer, {}, 0
        results = self.derivatives(peer.q_to_pin(q), peer.v_to_pin(v), peer.v_to_pin(tau))
        for name, kind in self._contacts.items():
            count, linear_first = 6 if kind == "weld" else 3, np.zeros((3, 6, peer.model.nv))
            linear_first[:, :count] = np.array(results[3:])[:, start : start + count] @ peer.G
            forces[name], start = linear_first[:, SWAP], start + count
        return [peer.matrix_from_pin(each) for each in results[:3]], forces
