#map0 = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d1)>
#map2 = affine_map<(d0, d1) -> (d0)>
#map3 = affine_map<(d0) -> (d0)>
#map4 = affine_map<(d0) -> ()>
func.func @main(%w: tensor<?xf32>, %x: tensor<?x?xf32>, %y: tensor<?xf32>) -> (tensor<f32>, tensor<?xf32>) {
  %$0 = arith.constant 0 : index
  %$1 = arith.constant 1 : index
  %$0.0_f64 = arith.constant 0.0 : f64
  %$1.0_f32 = arith.constant 1.0 : f32
  %$2.0_f32 = arith.constant 2.0 : f32
  %0 = tensor.dim %w, %$0 : tensor<?xf32>
  %1 = arith.cmpi sge, %0, %$1 : index
  cf.assert %1, "REQUIRES_VIOLATED: n must be at least 1"
  %2 = tensor.dim %x, %$0 : tensor<?x?xf32>
  %3 = arith.cmpi sge, %2, %$1 : index
  cf.assert %3, "REQUIRES_VIOLATED: b must be at least 1"
  %4 = tensor.dim %x, %$1 : tensor<?x?xf32>
  %5 = arith.cmpi sge, %4, %$1 : index
  cf.assert %5, "REQUIRES_VIOLATED: m must be at least 1"
  %6 = tensor.dim %y, %$0 : tensor<?xf32>
  %7 = arith.cmpi eq, %6, %2 : index
  cf.assert %7, "SHAPE_MISMATCH: argument y must be f32[b]"
  %8 = arith.cmpi eq, %4, %0 : index
  cf.assert %8, "REQUIRES_VIOLATED: m == n is required"
  cf.assert %8, "SHAPE_MISMATCH: matmul(f32[b, m], f32[n]): sizes m and n must be equal"
  %9 = tensor.empty(%2) : tensor<?xf64>
  %10 = linalg.fill ins(%$0.0_f64 : f64) outs(%9 : tensor<?xf64>) -> tensor<?xf64>
  %18 = linalg.generic {indexing_maps = [#map0, #map1, #map2], iterator_types = ["parallel", "reduction"]}
      ins(%x, %w : tensor<?x?xf32>, tensor<?xf32>) outs(%10 : tensor<?xf64>) {
  ^body(%11: f32, %13: f32, %16: f64):
    %12 = arith.extf %11 : f32 to f64
    %14 = arith.extf %13 : f32 to f64
    %15 = arith.mulf %12, %14 : f64
    %17 = arith.addf %16, %15 fastmath<reassoc> : f64
    linalg.yield %17 : f64
  } -> tensor<?xf64>
  %19 = tensor.empty(%2) : tensor<?xf32>
  %25 = linalg.generic {indexing_maps = [#map3, #map3, #map3], iterator_types = ["parallel"]}
      ins(%18, %y : tensor<?xf64>, tensor<?xf32>) outs(%19 : tensor<?xf32>) {
  ^body(%20: f64, %22: f32, %24: f32):
    %21 = arith.truncf %20 : f64 to f32
    %23 = arith.subf %21, %22 : f32
    linalg.yield %23 : f32
  } -> tensor<?xf32>
  %26 = tensor.empty() : tensor<f64>
  %27 = linalg.fill ins(%$0.0_f64 : f64) outs(%26 : tensor<f64>) -> tensor<f64>
  %33 = linalg.generic {indexing_maps = [#map3, #map4], iterator_types = ["reduction"]}
      ins(%25 : tensor<?xf32>) outs(%27 : tensor<f64>) {
  ^body(%28: f32, %31: f64):
    %29 = arith.mulf %28, %28 : f32
    %30 = arith.extf %29 : f32 to f64
    %32 = arith.addf %31, %30 fastmath<reassoc> : f64
    linalg.yield %32 : f64
  } -> tensor<f64>
  %34 = tensor.extract %33[] : tensor<f64>
  %35 = arith.truncf %34 : f64 to f32
  %36 = arith.index_cast %2 : index to i64
  %37 = arith.sitofp %36 : i64 to f32
  %38 = arith.divf %35, %37 : f32
  %39 = arith.divf %$1.0_f32, %37 : f32
  %40 = arith.mulf %39, %$2.0_f32 : f32
  %41 = tensor.empty(%2) : tensor<?xf32>
  %45 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel"]}
      ins(%25 : tensor<?xf32>) outs(%41 : tensor<?xf32>) {
  ^body(%42: f32, %44: f32):
    %43 = arith.mulf %40, %42 : f32
    linalg.yield %43 : f32
  } -> tensor<?xf32>
  %46 = tensor.empty(%4) : tensor<?xf64>
  %47 = linalg.fill ins(%$0.0_f64 : f64) outs(%46 : tensor<?xf64>) -> tensor<?xf64>
  %55 = linalg.generic {indexing_maps = [#map2, #map0, #map1], iterator_types = ["reduction", "parallel"]}
      ins(%45, %x : tensor<?xf32>, tensor<?x?xf32>) outs(%47 : tensor<?xf64>) {
  ^body(%48: f32, %50: f32, %53: f64):
    %49 = arith.extf %48 : f32 to f64
    %51 = arith.extf %50 : f32 to f64
    %52 = arith.mulf %49, %51 : f64
    %54 = arith.addf %53, %52 fastmath<reassoc> : f64
    linalg.yield %54 : f64
  } -> tensor<?xf64>
  %56 = tensor.empty() : tensor<f32>
  %57 = linalg.fill ins(%38 : f32) outs(%56 : tensor<f32>) -> tensor<f32>
  %58 = tensor.empty(%0) : tensor<?xf32>
  %62 = linalg.generic {indexing_maps = [#map3, #map3], iterator_types = ["parallel"]}
      ins(%55 : tensor<?xf64>) outs(%58 : tensor<?xf32>) {
  ^body(%59: f64, %61: f32):
    %60 = arith.truncf %59 : f64 to f32
    linalg.yield %60 : f32
  } -> tensor<?xf32>
  return %57, %62 : tensor<f32>, tensor<?xf32>
}
