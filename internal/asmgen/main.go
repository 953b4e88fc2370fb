// Command asmgen generates the assembly kernels of the package that its -pkg flag names: vec or kernel (of embed/bert).
// The portable functions of that package document the contracts and the data layout. It is a separate module, so
// that avo is not a dependency of the main module.
package main

import (
	"flag"

	"github.com/mmcloughlin/avo/build"
)

var generatorsByPackage = map[string][]func(){
	"vec": {generateProductKernels, generateAddScaledVector, generateScaleVector, generateComputeExp},
	"kernel": {
		generateQuantizeBlock, generateMultiplyQuantized, generatePackChannelPairs, generatePackTokenPairs,
		generateMultiplyPairs, generateComputeSoftmax, generateNormalizeBlock, generateApplyGELU,
	},
}

func main() {
	flag.Parse()
	build.ConstraintExpr("!purego")
	for _, generate := range generatorsByPackage[flag.Lookup("pkg").Value.String()] {
		generate()
	}
	build.Generate()
}
