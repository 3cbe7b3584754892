import (
	"crypto/ed25519"
	"encoding/hex"
)

_key:       hex.Decode("ed1846bee61bf1e05d29ee45d4cc4edba968168c887cbd28ba16f91883ff69d1")
_signature: hex.Decode("068f67f2125ebbfab9cabc03a1937a2a970f1bff029314ef174ce4356ee8d56df39f7a03af2019ba68c8641e27967c9d209f362a898697959a93b56c272a0506")

size:         ed25519.PublicKeySize
signed:       ed25519.Valid(_key, "release 7", _signature)
altered:      ed25519.Valid(_key, "release 8", _signature)
short:        ed25519.Valid(_key, "release 7", 'ab')
noPoint:      ed25519.Valid('\x02'+'\x00'*31, "release 7", _signature)
shortKey:     ed25519.Valid('ab', "release 7", _signature) == _|_
asConstraint: _key & ed25519.Valid("release 7", _signature)

// == cue export ==
// {
//     "size": 32,
//     "signed": true,
//     "altered": false,
//     "short": false,
//     "noPoint": false,
//     "shortKey": true,
//     "asConstraint": "7RhGvuYb8eBdKe5F1MxO26loFoyIfL0ouhb5GIP/adE="
// }
