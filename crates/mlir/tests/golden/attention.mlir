#map0 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2)>
#map1 = affine_map<(d0, d1, d2, d3) -> (d2, d3)>
#map2 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d3)>
#map3 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d2, d1, d3)>
#map4 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d4, d1, d3)>
#map5 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d2, d4)>
#map6 = affine_map<(d0) -> (d0)>
#map7 = affine_map<(d0, d1, d2, d3) -> (d0, d1, d2, d3)>
#map8 = affine_map<(d0, d1, d2, d3) -> (d1)>
#map9 = affine_map<(d0, d1, d2) -> (d0, d1, d2)>
#map10 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d2, d3)>
#map11 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d3, d1, d4)>
#map12 = affine_map<(d0, d1, d2, d3) -> (d0, d2, d1, d3)>
#map13 = affine_map<(d0, d1, d2) -> ()>
#map14 = affine_map<(d0, d1, d2, d3) -> (d1, d2, d0)>
#map15 = affine_map<(d0, d1, d2, d3) -> (d1, d2, d3)>
#map16 = affine_map<(d0, d1, d2, d3) -> (d0, d3)>
#map17 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d3, d2)>
#map18 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d2, d1, d4)>
#map19 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d3, d1, d2)>
#map20 = affine_map<(d0, d1, d2, d3, d4) -> (d0, d1, d3, d4)>
#map21 = affine_map<(d0, d1, d2, d3) -> (d0, d2, d3, d1)>
func.func @main(%x: tensor<?x?x?xf32>, %wq: tensor<?x?xf32>, %wk: tensor<?x?xf32>, %wv: tensor<?x?xf32>, %wo: tensor<?x?xf32>, %temperature: tensor<?xf32>) -> (tensor<f32>, tensor<?x?xf32>, tensor<?x?xf32>, tensor<?x?xf32>, tensor<?x?xf32>, tensor<?xf32>) {
  %$0 = arith.constant 0 : index
  %$1 = arith.constant 1 : index
  %$2 = arith.constant 2 : index
  %$-1 = arith.constant -1 : index
  %$0.0_f32 = arith.constant 0.0 : f32
  %$0xFF800000_f32 = arith.constant 0xFF800000 : f32
  %$0x7F800000_f32 = arith.constant 0x7F800000 : f32
  %$0.0_f64 = arith.constant 0.0 : f64
  %$1.0_f32 = arith.constant 1.0 : f32
  %$2.0_f32 = arith.constant 2.0 : f32
  %$true = arith.constant true
  %0 = tensor.dim %x, %$0 : tensor<?x?x?xf32>
  %1 = arith.cmpi sge, %0, %$1 : index
  cf.assert %1, "REQUIRES_VIOLATED: b must be at least 1"
  %2 = tensor.dim %x, %$1 : tensor<?x?x?xf32>
  %3 = arith.cmpi sge, %2, %$1 : index
  cf.assert %3, "REQUIRES_VIOLATED: s must be at least 1"
  %4 = tensor.dim %x, %$2 : tensor<?x?x?xf32>
  %5 = arith.cmpi sge, %4, %$1 : index
  cf.assert %5, "REQUIRES_VIOLATED: e must be at least 1"
  %6 = tensor.dim %temperature, %$0 : tensor<?xf32>
  %7 = arith.cmpi sge, %6, %$1 : index
  cf.assert %7, "REQUIRES_VIOLATED: h must be at least 1"
  %8 = arith.subi %$0, %4 : index
  %9 = arith.muli %$-1, %6 : index
  %10 = arith.cmpi eq, %9, %$0 : index
  %11 = arith.cmpi eq, %9, %$-1 : index
  %12 = arith.ori %10, %11 : i1
  %13 = arith.select %12, %$1, %9 : index
  %14 = arith.divsi %8, %13 : index
  %15 = arith.subi %$0, %8 : index
  %16 = arith.select %11, %15, %14 : index
  %17 = arith.select %10, %$0, %16 : index
  %18 = arith.cmpi sge, %17, %$1 : index
  cf.assert %18, "REQUIRES_VIOLATED: d must be at least 1"
  %19 = tensor.dim %wq, %$0 : tensor<?x?xf32>
  %20 = arith.cmpi eq, %19, %4 : index
  %21 = tensor.dim %wq, %$1 : tensor<?x?xf32>
  %22 = arith.cmpi eq, %21, %4 : index
  %23 = arith.andi %20, %22 : i1
  cf.assert %23, "SHAPE_MISMATCH: argument wq must be f32[e, e]"
  %24 = tensor.dim %wk, %$0 : tensor<?x?xf32>
  %25 = arith.cmpi eq, %24, %4 : index
  %26 = tensor.dim %wk, %$1 : tensor<?x?xf32>
  %27 = arith.cmpi eq, %26, %4 : index
  %28 = arith.andi %25, %27 : i1
  cf.assert %28, "SHAPE_MISMATCH: argument wk must be f32[e, e]"
  %29 = tensor.dim %wv, %$0 : tensor<?x?xf32>
  %30 = arith.cmpi eq, %29, %4 : index
  %31 = tensor.dim %wv, %$1 : tensor<?x?xf32>
  %32 = arith.cmpi eq, %31, %4 : index
  %33 = arith.andi %30, %32 : i1
  cf.assert %33, "SHAPE_MISMATCH: argument wv must be f32[e, e]"
  %34 = tensor.dim %wo, %$0 : tensor<?x?xf32>
  %35 = arith.cmpi eq, %34, %4 : index
  %36 = tensor.dim %wo, %$1 : tensor<?x?xf32>
  %37 = arith.cmpi eq, %36, %4 : index
  %38 = arith.andi %35, %37 : i1
  cf.assert %38, "SHAPE_MISMATCH: argument wo must be f32[e, e]"
  %39 = arith.muli %17, %6 : index
  %40 = arith.cmpi eq, %4, %39 : index
  cf.assert %40, "REQUIRES_VIOLATED: e == d*h is required"
  %41 = arith.cmpi eq, %6, %$0 : index
  %42 = arith.cmpi eq, %6, %$-1 : index
  %43 = arith.ori %41, %42 : i1
  %44 = arith.select %43, %$1, %6 : index
  %45 = arith.divsi %4, %44 : index
  %46 = arith.select %42, %8, %45 : index
  %47 = arith.select %41, %$0, %46 : index
  %48 = arith.cmpi sle, %$1, %47 : index
  cf.assert %48, "SHAPE_MISMATCH: a symbol is at least 1, but d = e//h"
  %49 = arith.muli %6, %47 : index
  %50 = arith.cmpi eq, %4, %49 : index
  cf.assert %50, "SHAPE_MISMATCH: in this call, e == d*h is required, with d = e//h"
  %51 = arith.muli %0, %4 : index
  %52 = arith.muli %51, %2 : index
  %53 = arith.muli %0, %6 : index
  %54 = arith.muli %53, %2 : index
  %55 = arith.muli %54, %47 : index
  %56 = arith.cmpi eq, %52, %55 : index
  cf.assert %56, "SHAPE_MISMATCH: reshape(f32[b, s, e]): it must have as many elements as f32[b, s, h, d], with d = e//h"
  %57 = arith.cmpi eq, %55, %52 : index
  cf.assert %57, "SHAPE_MISMATCH: reshape(f32[b, s, h, d]): it must have as many elements as f32[b, s, e], with d = e//h"
  %58 = tensor.empty(%0, %2, %4) : tensor<?x?x?xf32>
  %59 = linalg.fill ins(%$0.0_f32 : f32) outs(%58 : tensor<?x?x?xf32>) -> tensor<?x?x?xf32>
  %65 = linalg.generic {indexing_maps = [#map0, #map1, #map2], iterator_types = ["parallel", "parallel", "reduction", "parallel"]}
      ins(%x, %wq : tensor<?x?x?xf32>, tensor<?x?xf32>) outs(%59 : tensor<?x?x?xf32>) {
  ^body(%60: f32, %61: f32, %63: f32):
    %62 = arith.mulf %60, %61 : f32
    %64 = arith.addf %63, %62 fastmath<reassoc> : f32
    linalg.yield %64 : f32
  } -> tensor<?x?x?xf32>
  %66 = tensor.from_elements %0, %2, %6, %47 : tensor<4xindex>
  %67 = tensor.reshape %65(%66) : (tensor<?x?x?xf32>, tensor<4xindex>) -> tensor<?x?x?x?xf32>
  %68 = tensor.empty(%0, %2, %4) : tensor<?x?x?xf32>
  %69 = linalg.fill ins(%$0.0_f32 : f32) outs(%68 : tensor<?x?x?xf32>) -> tensor<?x?x?xf32>
  %75 = linalg.generic {indexing_maps = [#map0, #map1, #map2], iterator_types = ["parallel", "parallel", "reduction", "parallel"]}
      ins(%x, %wk : tensor<?x?x?xf32>, tensor<?x?xf32>) outs(%69 : tensor<?x?x?xf32>) {
  ^body(%70: f32, %71: f32, %73: f32):
    %72 = arith.mulf %70, %71 : f32
    %74 = arith.addf %73, %72 fastmath<reassoc> : f32
    linalg.yield %74 : f32
  } -> tensor<?x?x?xf32>
  %76 = tensor.reshape %75(%66) : (tensor<?x?x?xf32>, tensor<4xindex>) -> tensor<?x?x?x?xf32>
  %77 = tensor.empty(%0, %6, %2, %2) : tensor<?x?x?x?xf32>
  %78 = linalg.fill ins(%$0.0_f32 : f32) outs(%77 : tensor<?x?x?x?xf32>) -> tensor<?x?x?x?xf32>
  %84 = linalg.generic {indexing_maps = [#map3, #map4, #map5], iterator_types = ["parallel", "parallel", "parallel", "reduction", "parallel"]}
      ins(%67, %76 : tensor<?x?x?x?xf32>, tensor<?x?x?x?xf32>) outs(%78 : tensor<?x?x?x?xf32>) {
  ^body(%79: f32, %80: f32, %82: f32):
    %81 = arith.mulf %79, %80 : f32
    %83 = arith.addf %82, %81 fastmath<reassoc> : f32
    linalg.yield %83 : f32
  } -> tensor<?x?x?x?xf32>
  %85 = arith.index_cast %47 : index to i64
  %86 = arith.sitofp %85 : i64 to f64
  %87 = math.sqrt %86 : f64
  %88 = arith.truncf %87 : f64 to f32
  %89 = tensor.empty(%6) : tensor<?xf32>
  %93 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel"]}
      ins(%temperature : tensor<?xf32>) outs(%89 : tensor<?xf32>) {
  ^body(%90: f32, %92: f32):
    %91 = arith.mulf %90, %88 : f32
    linalg.yield %91 : f32
  } -> tensor<?xf32>
  %94 = tensor.empty(%0, %6, %2, %2) : tensor<?x?x?x?xf32>
  %99 = linalg.generic {indexing_maps = [#map7, #map8, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%84, %93 : tensor<?x?x?x?xf32>, tensor<?xf32>) outs(%94 : tensor<?x?x?x?xf32>) {
  ^body(%95: f32, %96: f32, %98: f32):
    %97 = arith.divf %95, %96 : f32
    linalg.yield %97 : f32
  } -> tensor<?x?x?x?xf32>
  %100 = tensor.empty(%0, %6, %2) : tensor<?x?x?xf32>
  %101 = linalg.fill ins(%$0xFF800000_f32 : f32) outs(%100 : tensor<?x?x?xf32>) -> tensor<?x?x?xf32>
  %105 = linalg.generic {indexing_maps = [#map7, #map0], iterator_types = ["parallel", "parallel", "parallel", "reduction"]}
      ins(%99 : tensor<?x?x?x?xf32>) outs(%101 : tensor<?x?x?xf32>) {
  ^body(%103: f32, %102: f32):
    %104 = arith.maximumf %102, %103 : f32
    linalg.yield %104 : f32
  } -> tensor<?x?x?xf32>
  %106 = tensor.empty(%0, %6, %2) : tensor<?x?x?xf32>
  %112 = linalg.generic {indexing_maps = [#map9, #map9], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%105 : tensor<?x?x?xf32>) outs(%106 : tensor<?x?x?xf32>) {
  ^body(%107: f32, %111: f32):
    %108 = math.absf %107 : f32
    %109 = arith.cmpf olt, %108, %$0x7F800000_f32 : f32
    %110 = arith.select %109, %107, %$0.0_f32 : f32
    linalg.yield %110 : f32
  } -> tensor<?x?x?xf32>
  %113 = tensor.empty(%0, %6, %2, %2) : tensor<?x?x?x?xf32>
  %119 = linalg.generic {indexing_maps = [#map7, #map0, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%99, %112 : tensor<?x?x?x?xf32>, tensor<?x?x?xf32>) outs(%113 : tensor<?x?x?x?xf32>) {
  ^body(%114: f32, %115: f32, %118: f32):
    %116 = arith.subf %114, %115 : f32
    %117 = math.exp %116 : f32
    linalg.yield %117 : f32
  } -> tensor<?x?x?x?xf32>
  %120 = tensor.empty(%0, %6, %2) : tensor<?x?x?x1xi1>
  %124 = linalg.generic {indexing_maps = [#map0, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%105 : tensor<?x?x?xf32>) outs(%120 : tensor<?x?x?x1xi1>) {
  ^body(%121: f32, %123: i1):
    %122 = arith.cmpf oeq, %121, %$0xFF800000_f32 : f32
    linalg.yield %122 : i1
  } -> tensor<?x?x?x1xi1>
  %125 = tensor.empty(%0, %6, %2) : tensor<?x?x?xf64>
  %126 = linalg.fill ins(%$0.0_f64 : f64) outs(%125 : tensor<?x?x?xf64>) -> tensor<?x?x?xf64>
  %131 = linalg.generic {indexing_maps = [#map7, #map0], iterator_types = ["parallel", "parallel", "parallel", "reduction"]}
      ins(%119 : tensor<?x?x?x?xf32>) outs(%126 : tensor<?x?x?xf64>) {
  ^body(%127: f32, %129: f64):
    %128 = arith.extf %127 : f32 to f64
    %130 = arith.addf %129, %128 fastmath<reassoc> : f64
    linalg.yield %130 : f64
  } -> tensor<?x?x?xf64>
  %132 = tensor.empty(%0, %6, %2) : tensor<?x?x?xf32>
  %138 = linalg.generic {indexing_maps = [#map9, #map9], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%131 : tensor<?x?x?xf64>) outs(%132 : tensor<?x?x?xf32>) {
  ^body(%134: f64, %137: f32):
    %i$0 = linalg.index 0 : index
    %i$1 = linalg.index 1 : index
    %i$2 = linalg.index 2 : index
    %133 = tensor.extract %124[%i$0, %i$1, %i$2, %$0] : tensor<?x?x?x1xi1>
    %135 = arith.truncf %134 : f64 to f32
    %136 = arith.select %133, %$1.0_f32, %135 : f32
    linalg.yield %136 : f32
  } -> tensor<?x?x?xf32>
  %139 = tensor.empty(%0, %6, %2, %2) : tensor<?x?x?x?xf32>
  %144 = linalg.generic {indexing_maps = [#map7, #map0, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%119, %138 : tensor<?x?x?x?xf32>, tensor<?x?x?xf32>) outs(%139 : tensor<?x?x?x?xf32>) {
  ^body(%140: f32, %141: f32, %143: f32):
    %142 = arith.divf %140, %141 : f32
    linalg.yield %142 : f32
  } -> tensor<?x?x?x?xf32>
  %145 = tensor.empty(%0, %2, %4) : tensor<?x?x?xf32>
  %146 = linalg.fill ins(%$0.0_f32 : f32) outs(%145 : tensor<?x?x?xf32>) -> tensor<?x?x?xf32>
  %152 = linalg.generic {indexing_maps = [#map0, #map1, #map2], iterator_types = ["parallel", "parallel", "reduction", "parallel"]}
      ins(%x, %wv : tensor<?x?x?xf32>, tensor<?x?xf32>) outs(%146 : tensor<?x?x?xf32>) {
  ^body(%147: f32, %148: f32, %150: f32):
    %149 = arith.mulf %147, %148 : f32
    %151 = arith.addf %150, %149 fastmath<reassoc> : f32
    linalg.yield %151 : f32
  } -> tensor<?x?x?xf32>
  %153 = tensor.reshape %152(%66) : (tensor<?x?x?xf32>, tensor<4xindex>) -> tensor<?x?x?x?xf32>
  %154 = tensor.empty(%0, %6, %2, %47) : tensor<?x?x?x?xf32>
  %155 = linalg.fill ins(%$0.0_f32 : f32) outs(%154 : tensor<?x?x?x?xf32>) -> tensor<?x?x?x?xf32>
  %161 = linalg.generic {indexing_maps = [#map10, #map11, #map5], iterator_types = ["parallel", "parallel", "parallel", "reduction", "parallel"]}
      ins(%144, %153 : tensor<?x?x?x?xf32>, tensor<?x?x?x?xf32>) outs(%155 : tensor<?x?x?x?xf32>) {
  ^body(%156: f32, %157: f32, %159: f32):
    %158 = arith.mulf %156, %157 : f32
    %160 = arith.addf %159, %158 fastmath<reassoc> : f32
    linalg.yield %160 : f32
  } -> tensor<?x?x?x?xf32>
  %162 = tensor.empty(%0, %2, %6, %47) : tensor<?x?x?x?xf32>
  %165 = linalg.generic {indexing_maps = [#map12, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%161 : tensor<?x?x?x?xf32>) outs(%162 : tensor<?x?x?x?xf32>) {
  ^body(%163: f32, %164: f32):
    linalg.yield %163 : f32
  } -> tensor<?x?x?x?xf32>
  %166 = tensor.from_elements %0, %2, %4 : tensor<3xindex>
  %167 = tensor.reshape %165(%166) : (tensor<?x?x?x?xf32>, tensor<3xindex>) -> tensor<?x?x?xf32>
  %168 = tensor.empty(%0, %2, %4) : tensor<?x?x?xf32>
  %169 = linalg.fill ins(%$0.0_f32 : f32) outs(%168 : tensor<?x?x?xf32>) -> tensor<?x?x?xf32>
  %175 = linalg.generic {indexing_maps = [#map0, #map1, #map2], iterator_types = ["parallel", "parallel", "reduction", "parallel"]}
      ins(%167, %wo : tensor<?x?x?xf32>, tensor<?x?xf32>) outs(%169 : tensor<?x?x?xf32>) {
  ^body(%170: f32, %171: f32, %173: f32):
    %172 = arith.mulf %170, %171 : f32
    %174 = arith.addf %173, %172 fastmath<reassoc> : f32
    linalg.yield %174 : f32
  } -> tensor<?x?x?xf32>
  %176 = tensor.empty() : tensor<f64>
  %177 = linalg.fill ins(%$0.0_f64 : f64) outs(%176 : tensor<f64>) -> tensor<f64>
  %183 = linalg.generic {indexing_maps = [#map9, #map13], iterator_types = ["reduction", "reduction", "reduction"]}
      ins(%175 : tensor<?x?x?xf32>) outs(%177 : tensor<f64>) {
  ^body(%178: f32, %181: f64):
    %179 = arith.mulf %178, %178 : f32
    %180 = arith.extf %179 : f32 to f64
    %182 = arith.addf %181, %180 fastmath<reassoc> : f64
    linalg.yield %182 : f64
  } -> tensor<f64>
  %184 = tensor.extract %183[] : tensor<f64>
  %185 = arith.truncf %184 : f64 to f32
  %186 = arith.index_cast %52 : index to i64
  %187 = arith.sitofp %186 : i64 to f32
  %188 = arith.divf %185, %187 : f32
  %189 = arith.divf %$1.0_f32, %187 : f32
  %190 = arith.mulf %189, %$2.0_f32 : f32
  %191 = tensor.empty(%0, %2, %4) : tensor<?x?x?xf32>
  %195 = linalg.generic {indexing_maps = [#map9, #map9], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%175 : tensor<?x?x?xf32>) outs(%191 : tensor<?x?x?xf32>) {
  ^body(%192: f32, %194: f32):
    %193 = arith.mulf %190, %192 : f32
    linalg.yield %193 : f32
  } -> tensor<?x?x?xf32>
  %196 = tensor.empty(%4, %4) : tensor<?x?xf32>
  %197 = linalg.fill ins(%$0.0_f32 : f32) outs(%196 : tensor<?x?xf32>) -> tensor<?x?xf32>
  %203 = linalg.generic {indexing_maps = [#map14, #map15, #map16], iterator_types = ["parallel", "reduction", "reduction", "parallel"]}
      ins(%167, %195 : tensor<?x?x?xf32>, tensor<?x?x?xf32>) outs(%197 : tensor<?x?xf32>) {
  ^body(%198: f32, %199: f32, %201: f32):
    %200 = arith.mulf %198, %199 : f32
    %202 = arith.addf %201, %200 fastmath<reassoc> : f32
    linalg.yield %202 : f32
  } -> tensor<?x?xf32>
  %204 = tensor.empty(%0, %2, %4) : tensor<?x?x?xf32>
  %205 = linalg.fill ins(%$0.0_f32 : f32) outs(%204 : tensor<?x?x?xf32>) -> tensor<?x?x?xf32>
  %211 = linalg.generic {indexing_maps = [#map2, #map1, #map0], iterator_types = ["parallel", "parallel", "parallel", "reduction"]}
      ins(%195, %wo : tensor<?x?x?xf32>, tensor<?x?xf32>) outs(%205 : tensor<?x?x?xf32>) {
  ^body(%206: f32, %207: f32, %209: f32):
    %208 = arith.mulf %206, %207 : f32
    %210 = arith.addf %209, %208 fastmath<reassoc> : f32
    linalg.yield %210 : f32
  } -> tensor<?x?x?xf32>
  %212 = tensor.reshape %211(%66) : (tensor<?x?x?xf32>, tensor<4xindex>) -> tensor<?x?x?x?xf32>
  %213 = tensor.empty(%0, %6, %2, %47) : tensor<?x?x?x?xf32>
  %214 = linalg.fill ins(%$0.0_f32 : f32) outs(%213 : tensor<?x?x?x?xf32>) -> tensor<?x?x?x?xf32>
  %220 = linalg.generic {indexing_maps = [#map17, #map11, #map5], iterator_types = ["parallel", "parallel", "parallel", "reduction", "parallel"]}
      ins(%144, %212 : tensor<?x?x?x?xf32>, tensor<?x?x?x?xf32>) outs(%214 : tensor<?x?x?x?xf32>) {
  ^body(%215: f32, %216: f32, %218: f32):
    %217 = arith.mulf %215, %216 : f32
    %219 = arith.addf %218, %217 fastmath<reassoc> : f32
    linalg.yield %219 : f32
  } -> tensor<?x?x?x?xf32>
  %221 = tensor.empty(%0, %6, %2, %2) : tensor<?x?x?x?xf32>
  %222 = linalg.fill ins(%$0.0_f32 : f32) outs(%221 : tensor<?x?x?x?xf32>) -> tensor<?x?x?x?xf32>
  %228 = linalg.generic {indexing_maps = [#map18, #map11, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction"]}
      ins(%212, %153 : tensor<?x?x?x?xf32>, tensor<?x?x?x?xf32>) outs(%222 : tensor<?x?x?x?xf32>) {
  ^body(%223: f32, %224: f32, %226: f32):
    %225 = arith.mulf %223, %224 : f32
    %227 = arith.addf %226, %225 fastmath<reassoc> : f32
    linalg.yield %227 : f32
  } -> tensor<?x?x?x?xf32>
  %229 = tensor.empty(%0, %2, %6, %47) : tensor<?x?x?x?xf32>
  %232 = linalg.generic {indexing_maps = [#map12, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%220 : tensor<?x?x?x?xf32>) outs(%229 : tensor<?x?x?x?xf32>) {
  ^body(%230: f32, %231: f32):
    linalg.yield %230 : f32
  } -> tensor<?x?x?x?xf32>
  %233 = tensor.reshape %232(%166) : (tensor<?x?x?x?xf32>, tensor<3xindex>) -> tensor<?x?x?xf32>
  %234 = tensor.empty(%4, %4) : tensor<?x?xf32>
  %235 = linalg.fill ins(%$0.0_f32 : f32) outs(%234 : tensor<?x?xf32>) -> tensor<?x?xf32>
  %241 = linalg.generic {indexing_maps = [#map14, #map15, #map16], iterator_types = ["parallel", "reduction", "reduction", "parallel"]}
      ins(%x, %233 : tensor<?x?x?xf32>, tensor<?x?x?xf32>) outs(%235 : tensor<?x?xf32>) {
  ^body(%236: f32, %237: f32, %239: f32):
    %238 = arith.mulf %236, %237 : f32
    %240 = arith.addf %239, %238 fastmath<reassoc> : f32
    linalg.yield %240 : f32
  } -> tensor<?x?xf32>
  %242 = tensor.empty(%0, %6, %2, %2) : tensor<?x?x?x?xf32>
  %247 = linalg.generic {indexing_maps = [#map7, #map0, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%228, %138 : tensor<?x?x?x?xf32>, tensor<?x?x?xf32>) outs(%242 : tensor<?x?x?x?xf32>) {
  ^body(%243: f32, %244: f32, %246: f32):
    %245 = arith.divf %243, %244 : f32
    linalg.yield %245 : f32
  } -> tensor<?x?x?x?xf32>
  %248 = tensor.empty(%0, %6, %2) : tensor<?x?x?xf64>
  %249 = linalg.fill ins(%$0.0_f64 : f64) outs(%248 : tensor<?x?x?xf64>) -> tensor<?x?x?xf64>
  %256 = linalg.generic {indexing_maps = [#map7, #map7, #map0], iterator_types = ["parallel", "parallel", "parallel", "reduction"]}
      ins(%247, %144 : tensor<?x?x?x?xf32>, tensor<?x?x?x?xf32>) outs(%249 : tensor<?x?x?xf64>) {
  ^body(%250: f32, %251: f32, %254: f64):
    %252 = arith.mulf %250, %251 : f32
    %253 = arith.extf %252 : f32 to f64
    %255 = arith.addf %254, %253 fastmath<reassoc> : f64
    linalg.yield %255 : f64
  } -> tensor<?x?x?xf64>
  %257 = tensor.empty(%0, %6, %2) : tensor<?x?x?xf32>
  %265 = linalg.generic {indexing_maps = [#map9, #map9], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%256 : tensor<?x?x?xf64>) outs(%257 : tensor<?x?x?xf32>) {
  ^body(%260: f64, %264: f32):
    %i$0 = linalg.index 0 : index
    %i$1 = linalg.index 1 : index
    %i$2 = linalg.index 2 : index
    %258 = tensor.extract %124[%i$0, %i$1, %i$2, %$0] : tensor<?x?x?x1xi1>
    %259 = arith.xori %258, %$true : i1
    %261 = arith.truncf %260 : f64 to f32
    %262 = arith.negf %261 : f32
    %263 = arith.select %259, %262, %$0.0_f32 : f32
    linalg.yield %263 : f32
  } -> tensor<?x?x?xf32>
  %266 = tensor.empty(%0, %6, %2, %2) : tensor<?x?x?x?xf32>
  %275 = linalg.generic {indexing_maps = [#map7, #map0, #map7, #map8, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%247, %265, %119, %93 : tensor<?x?x?x?xf32>, tensor<?x?x?xf32>, tensor<?x?x?x?xf32>, tensor<?xf32>) outs(%266 : tensor<?x?x?x?xf32>) {
  ^body(%267: f32, %268: f32, %270: f32, %272: f32, %274: f32):
    %269 = arith.addf %267, %268 : f32
    %271 = arith.mulf %269, %270 : f32
    %273 = arith.divf %271, %272 : f32
    linalg.yield %273 : f32
  } -> tensor<?x?x?x?xf32>
  %276 = tensor.empty(%6) : tensor<?xf64>
  %277 = linalg.fill ins(%$0.0_f64 : f64) outs(%276 : tensor<?xf64>) -> tensor<?xf64>
  %284 = linalg.generic {indexing_maps = [#map7, #map7, #map8], iterator_types = ["reduction", "parallel", "reduction", "reduction"]}
      ins(%275, %99 : tensor<?x?x?x?xf32>, tensor<?x?x?x?xf32>) outs(%277 : tensor<?xf64>) {
  ^body(%278: f32, %279: f32, %282: f64):
    %280 = arith.mulf %278, %279 : f32
    %281 = arith.extf %280 : f32 to f64
    %283 = arith.addf %282, %281 fastmath<reassoc> : f64
    linalg.yield %283 : f64
  } -> tensor<?xf64>
  %285 = tensor.empty(%0, %6, %47, %2) : tensor<?x?x?x?xf32>
  %286 = linalg.fill ins(%$0.0_f32 : f32) outs(%285 : tensor<?x?x?x?xf32>) -> tensor<?x?x?x?xf32>
  %292 = linalg.generic {indexing_maps = [#map19, #map20, #map5], iterator_types = ["parallel", "parallel", "parallel", "reduction", "parallel"]}
      ins(%67, %275 : tensor<?x?x?x?xf32>, tensor<?x?x?x?xf32>) outs(%286 : tensor<?x?x?x?xf32>) {
  ^body(%287: f32, %288: f32, %290: f32):
    %289 = arith.mulf %287, %288 : f32
    %291 = arith.addf %290, %289 fastmath<reassoc> : f32
    linalg.yield %291 : f32
  } -> tensor<?x?x?x?xf32>
  %293 = tensor.empty(%0, %6, %2, %47) : tensor<?x?x?x?xf32>
  %294 = linalg.fill ins(%$0.0_f32 : f32) outs(%293 : tensor<?x?x?x?xf32>) -> tensor<?x?x?x?xf32>
  %300 = linalg.generic {indexing_maps = [#map5, #map4, #map10], iterator_types = ["parallel", "parallel", "parallel", "parallel", "reduction"]}
      ins(%275, %76 : tensor<?x?x?x?xf32>, tensor<?x?x?x?xf32>) outs(%294 : tensor<?x?x?x?xf32>) {
  ^body(%295: f32, %296: f32, %298: f32):
    %297 = arith.mulf %295, %296 : f32
    %299 = arith.addf %298, %297 fastmath<reassoc> : f32
    linalg.yield %299 : f32
  } -> tensor<?x?x?x?xf32>
  %301 = tensor.empty(%0, %2, %6, %47) : tensor<?x?x?x?xf32>
  %304 = linalg.generic {indexing_maps = [#map21, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%292 : tensor<?x?x?x?xf32>) outs(%301 : tensor<?x?x?x?xf32>) {
  ^body(%302: f32, %303: f32):
    linalg.yield %302 : f32
  } -> tensor<?x?x?x?xf32>
  %305 = tensor.reshape %304(%166) : (tensor<?x?x?x?xf32>, tensor<3xindex>) -> tensor<?x?x?xf32>
  %306 = tensor.empty(%4, %4) : tensor<?x?xf32>
  %307 = linalg.fill ins(%$0.0_f32 : f32) outs(%306 : tensor<?x?xf32>) -> tensor<?x?xf32>
  %313 = linalg.generic {indexing_maps = [#map14, #map15, #map16], iterator_types = ["parallel", "reduction", "reduction", "parallel"]}
      ins(%x, %305 : tensor<?x?x?xf32>, tensor<?x?x?xf32>) outs(%307 : tensor<?x?xf32>) {
  ^body(%308: f32, %309: f32, %311: f32):
    %310 = arith.mulf %308, %309 : f32
    %312 = arith.addf %311, %310 fastmath<reassoc> : f32
    linalg.yield %312 : f32
  } -> tensor<?x?xf32>
  %314 = tensor.empty(%0, %2, %6, %47) : tensor<?x?x?x?xf32>
  %317 = linalg.generic {indexing_maps = [#map12, #map7], iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%300 : tensor<?x?x?x?xf32>) outs(%314 : tensor<?x?x?x?xf32>) {
  ^body(%315: f32, %316: f32):
    linalg.yield %315 : f32
  } -> tensor<?x?x?x?xf32>
  %318 = tensor.reshape %317(%166) : (tensor<?x?x?x?xf32>, tensor<3xindex>) -> tensor<?x?x?xf32>
  %319 = tensor.empty(%4, %4) : tensor<?x?xf32>
  %320 = linalg.fill ins(%$0.0_f32 : f32) outs(%319 : tensor<?x?xf32>) -> tensor<?x?xf32>
  %326 = linalg.generic {indexing_maps = [#map14, #map15, #map16], iterator_types = ["parallel", "reduction", "reduction", "parallel"]}
      ins(%x, %318 : tensor<?x?x?xf32>, tensor<?x?x?xf32>) outs(%320 : tensor<?x?xf32>) {
  ^body(%321: f32, %322: f32, %324: f32):
    %323 = arith.mulf %321, %322 : f32
    %325 = arith.addf %324, %323 fastmath<reassoc> : f32
    linalg.yield %325 : f32
  } -> tensor<?x?xf32>
  %327 = tensor.empty() : tensor<f32>
  %328 = linalg.fill ins(%188 : f32) outs(%327 : tensor<f32>) -> tensor<f32>
  %329 = tensor.empty(%6) : tensor<?xf32>
  %335 = linalg.generic {indexing_maps = [#map6, #map6], iterator_types = ["parallel"]}
      ins(%284 : tensor<?xf64>) outs(%329 : tensor<?xf32>) {
  ^body(%330: f64, %334: f32):
    %331 = arith.truncf %330 : f64 to f32
    %332 = arith.negf %331 : f32
    %333 = arith.mulf %332, %88 : f32
    linalg.yield %333 : f32
  } -> tensor<?xf32>
  return %328, %326, %313, %241, %203, %335 : tensor<f32>, tensor<?x?xf32>, tensor<?x?xf32>, tensor<?x?xf32>, tensor<?x?xf32>, tensor<?xf32>
}
