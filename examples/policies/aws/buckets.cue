package aws

import "pravo.dev/pravo"

encrypted_buckets: pravo.#Policy & {
	description: "Every bucket has an encryption configuration."

	// A new bucket's id is unknown, so the two are joined by the reference between them. A
	// configuration that refers to nothing spells out its bucket's name.
	rule: {
		resources: [...]
		_configurations: [
			for resource in resources
			if resource.type == "aws_s3_bucket_server_side_encryption_configuration" {resource},
		]
		_by_address: {
			for it in _configurations if it.references.bucket != _|_
			for target in it.references.bucket {(target): true}
		}
		_by_name: {
			for it in _configurations if it.references.bucket == _|_ {(it.values.bucket): true}
		}
		resources: [...{
			addr:   string
			type:   string
			values: _
			if type == "aws_s3_bucket" if _by_address[addr] == _|_ {
				if len(_by_name) == 0 || _by_name[values.bucket] == _|_ {
					error("\(addr): no encryption configuration is for this bucket")
				}
			}
		}]
	}
}
