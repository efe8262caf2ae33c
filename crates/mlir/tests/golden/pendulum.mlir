#map0 = affine_map<(d0) -> (d0)>
func.func @main(%damping: tensor<?xf64>) -> (tensor<?xf64>, tensor<?xf64>) {
  %$0 = arith.constant 0 : index
  %$1 = arith.constant 1 : index
  %$1.0_f64 = arith.constant 1.0 : f64
  %$0.0_f64 = arith.constant 0.0 : f64
  %$10000 = arith.constant 10000 : index
  %$9.81_f64 = arith.constant 9.81 : f64
  %$0.001_f64 = arith.constant 0.001 : f64
  %$9999 = arith.constant 9999 : index
  %0 = tensor.dim %damping, %$0 : tensor<?xf64>
  %1 = arith.cmpi sge, %0, %$1 : index
  cf.assert %1, "REQUIRES_VIOLATED: batch must be at least 1"
  %2 = tensor.empty(%0) : tensor<10000x?xf64>
  %3 = tensor.empty(%0) : tensor<10000x?xf64>
  %4 = tensor.empty(%0) : tensor<?xf64>
  %5 = linalg.fill ins(%$1.0_f64 : f64) outs(%4 : tensor<?xf64>) -> tensor<?xf64>
  %6 = tensor.empty(%0) : tensor<?xf64>
  %7 = linalg.fill ins(%$0.0_f64 : f64) outs(%6 : tensor<?xf64>) -> tensor<?xf64>
  %49, %50, %51, %52 = scf.for %8 = %$0 to %$10000 step %$1 iter_args(%9 = %5, %10 = %7, %11 = %2, %12 = %3) -> (tensor<?xf64>, tensor<?xf64>, tensor<10000x?xf64>, tensor<10000x?xf64>) {
    %13 = tensor.empty(%0) : tensor<?xf64>
    %24 = linalg.generic {indexing_maps = [#map0, #map0, #map0, #map0], iterator_types = ["parallel"]}
        ins(%10, %9, %damping : tensor<?xf64>, tensor<?xf64>, tensor<?xf64>) outs(%13 : tensor<?xf64>) {
    ^body(%18: f64, %14: f64, %17: f64, %23: f64):
      %15 = math.sin %14 : f64
      %16 = arith.mulf %$9.81_f64, %15 : f64
      %19 = arith.mulf %17, %18 : f64
      %20 = arith.addf %16, %19 : f64
      %21 = arith.mulf %$0.001_f64, %20 : f64
      %22 = arith.subf %18, %21 : f64
      linalg.yield %22 : f64
    } -> tensor<?xf64>
    %25 = tensor.extract_slice %11[%8, 0] [1, %0] [1, 1] : tensor<10000x?xf64> to tensor<?xf64>
    %28 = linalg.generic {indexing_maps = [#map0, #map0], iterator_types = ["parallel"]}
        ins(%10 : tensor<?xf64>) outs(%25 : tensor<?xf64>) {
    ^body(%26: f64, %27: f64):
      linalg.yield %26 : f64
    } -> tensor<?xf64>
    %29 = tensor.insert_slice %28 into %11[%8, 0] [1, %0] [1, 1] : tensor<?xf64> into tensor<10000x?xf64>
    %30 = tensor.extract_slice %12[%8, 0] [1, %0] [1, 1] : tensor<10000x?xf64> to tensor<?xf64>
    %34 = linalg.generic {indexing_maps = [#map0, #map0], iterator_types = ["parallel"]}
        ins(%9 : tensor<?xf64>) outs(%30 : tensor<?xf64>) {
    ^body(%31: f64, %33: f64):
      %32 = math.cos %31 : f64
      linalg.yield %32 : f64
    } -> tensor<?xf64>
    %35 = tensor.insert_slice %34 into %12[%8, 0] [1, %0] [1, 1] : tensor<?xf64> into tensor<10000x?xf64>
    %36 = tensor.empty(%0) : tensor<?xf64>
    %42 = linalg.generic {indexing_maps = [#map0, #map0, #map0], iterator_types = ["parallel"]}
        ins(%9, %24 : tensor<?xf64>, tensor<?xf64>) outs(%36 : tensor<?xf64>) {
    ^body(%39: f64, %37: f64, %41: f64):
      %38 = arith.mulf %$0.001_f64, %37 : f64
      %40 = arith.addf %39, %38 : f64
      linalg.yield %40 : f64
    } -> tensor<?xf64>
    %45 = linalg.generic {indexing_maps = [#map0, #map0], iterator_types = ["parallel"]}
        ins(%42 : tensor<?xf64>) outs(%9 : tensor<?xf64>) {
    ^body(%43: f64, %44: f64):
      linalg.yield %43 : f64
    } -> tensor<?xf64>
    %48 = linalg.generic {indexing_maps = [#map0, #map0], iterator_types = ["parallel"]}
        ins(%24 : tensor<?xf64>) outs(%10 : tensor<?xf64>) {
    ^body(%46: f64, %47: f64):
      linalg.yield %46 : f64
    } -> tensor<?xf64>
    scf.yield %45, %48, %29, %35 : tensor<?xf64>, tensor<?xf64>, tensor<10000x?xf64>, tensor<10000x?xf64>
  }
  %53 = tensor.empty(%0) : tensor<?xf64>
  %54 = linalg.fill ins(%$0.0_f64 : f64) outs(%53 : tensor<?xf64>) -> tensor<?xf64>
  %55 = tensor.empty(%0) : tensor<?xf64>
  %56 = linalg.fill ins(%$1.0_f64 : f64) outs(%55 : tensor<?xf64>) -> tensor<?xf64>
  %57 = tensor.empty(%0) : tensor<?xf64>
  %58 = linalg.fill ins(%$0.0_f64 : f64) outs(%57 : tensor<?xf64>) -> tensor<?xf64>
  %110, %111, %112 = scf.for %59 = %$0 to %$10000 step %$1 iter_args(%60 = %54, %61 = %56, %62 = %58) -> (tensor<?xf64>, tensor<?xf64>, tensor<?xf64>) {
    %63 = arith.subi %$9999, %59 : index
    %64 = tensor.empty(%0) : tensor<?xf64>
    %70 = linalg.generic {indexing_maps = [#map0, #map0, #map0], iterator_types = ["parallel"]}
        ins(%62, %61 : tensor<?xf64>, tensor<?xf64>) outs(%64 : tensor<?xf64>) {
    ^body(%67: f64, %65: f64, %69: f64):
      %66 = arith.mulf %65, %$0.001_f64 : f64
      %68 = arith.addf %67, %66 : f64
      linalg.yield %68 : f64
    } -> tensor<?xf64>
    %71 = tensor.empty(%0) : tensor<?xf64>
    %75 = linalg.generic {indexing_maps = [#map0, #map0], iterator_types = ["parallel"]}
        ins(%70 : tensor<?xf64>) outs(%71 : tensor<?xf64>) {
    ^body(%72: f64, %74: f64):
      %73 = arith.mulf %72, %$0.001_f64 : f64
      linalg.yield %73 : f64
    } -> tensor<?xf64>
    %76 = tensor.empty(%0) : tensor<?xf64>
    %83 = linalg.generic {indexing_maps = [#map0, #map0, #map0], iterator_types = ["parallel"]}
        ins(%60, %75 : tensor<?xf64>, tensor<?xf64>) outs(%76 : tensor<?xf64>) {
    ^body(%80: f64, %78: f64, %82: f64):
      %i$0 = linalg.index 0 : index
      %77 = tensor.extract %51[%63, %i$0] : tensor<10000x?xf64>
      %79 = arith.mulf %78, %77 : f64
      %81 = arith.subf %80, %79 : f64
      linalg.yield %81 : f64
    } -> tensor<?xf64>
    %84 = tensor.empty(%0) : tensor<?xf64>
    %92 = linalg.generic {indexing_maps = [#map0, #map0, #map0], iterator_types = ["parallel"]}
        ins(%61, %75 : tensor<?xf64>, tensor<?xf64>) outs(%84 : tensor<?xf64>) {
    ^body(%89: f64, %85: f64, %91: f64):
      %i$0 = linalg.index 0 : index
      %86 = arith.mulf %85, %$9.81_f64 : f64
      %87 = tensor.extract %52[%63, %i$0] : tensor<10000x?xf64>
      %88 = arith.mulf %86, %87 : f64
      %90 = arith.subf %89, %88 : f64
      linalg.yield %90 : f64
    } -> tensor<?xf64>
    %93 = tensor.empty(%0) : tensor<?xf64>
    %100 = linalg.generic {indexing_maps = [#map0, #map0, #map0, #map0], iterator_types = ["parallel"]}
        ins(%70, %75, %damping : tensor<?xf64>, tensor<?xf64>, tensor<?xf64>) outs(%93 : tensor<?xf64>) {
    ^body(%97: f64, %94: f64, %95: f64, %99: f64):
      %96 = arith.mulf %94, %95 : f64
      %98 = arith.subf %97, %96 : f64
      linalg.yield %98 : f64
    } -> tensor<?xf64>
    %103 = linalg.generic {indexing_maps = [#map0, #map0], iterator_types = ["parallel"]}
        ins(%83 : tensor<?xf64>) outs(%60 : tensor<?xf64>) {
    ^body(%101: f64, %102: f64):
      linalg.yield %101 : f64
    } -> tensor<?xf64>
    %106 = linalg.generic {indexing_maps = [#map0, #map0], iterator_types = ["parallel"]}
        ins(%92 : tensor<?xf64>) outs(%61 : tensor<?xf64>) {
    ^body(%104: f64, %105: f64):
      linalg.yield %104 : f64
    } -> tensor<?xf64>
    %109 = linalg.generic {indexing_maps = [#map0, #map0], iterator_types = ["parallel"]}
        ins(%100 : tensor<?xf64>) outs(%62 : tensor<?xf64>) {
    ^body(%107: f64, %108: f64):
      linalg.yield %107 : f64
    } -> tensor<?xf64>
    scf.yield %103, %106, %109 : tensor<?xf64>, tensor<?xf64>, tensor<?xf64>
  }
  return %49, %110 : tensor<?xf64>, tensor<?xf64>
}
