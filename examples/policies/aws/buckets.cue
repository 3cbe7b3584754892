package aws

import (
	"list"

	"pravo.dev/pravo"
)

encrypted_buckets: pravo.#Policy & {
	description: "Every bucket has an encryption configuration."

	// A configuration whose bucket's name is known is for the bucket of that name, whatever it
	// refers to. A new bucket's id is unknown, so there the reference joins the two.
	rule: {
		resources: [...]
		_configurations: [
			for resource in resources
			if resource.type == "aws_s3_bucket_server_side_encryption_configuration" {resource},
		]
		_by_name: {
			for it in _configurations if !list.Contains(it.unknown, "bucket") {(it.values.bucket): true}
		}

		// A name that is made from several resources is the name of none of them.
		_by_address: {
			for it in _configurations if list.Contains(it.unknown, "bucket") if it.references.bucket != _|_
			for target in it.references.bucket
			if !list.Contains([for other in it.references.bucket {other == target}], false) {(target): true}
		}
		resources: [...{
			addr:    string
			type:    string
			values:  _
			unknown: _
			if type == "aws_s3_bucket" {
				let named = len(_by_name) > 0 && _by_name[values.bucket] != _|_
				let referred = list.Contains(unknown, "id") && _by_address[addr] != _|_
				if !named && !referred {error("\(addr): no encryption configuration is for this bucket")}
			}
		}]
	}
}
