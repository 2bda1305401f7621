; ModuleID = 'sgemv.c'
source_filename = "sgemv.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite) uwtable
define dso_local void @sgemv(ptr nocapture noundef readonly %0, ptr nocapture noundef readonly %1, ptr nocapture noundef writeonly %2) local_unnamed_addr #0 !dbg !10 {
    #dbg_value(ptr %0, !18, !DIExpression(), !29)
    #dbg_value(ptr %1, !19, !DIExpression(), !29)
    #dbg_value(ptr %2, !20, !DIExpression(), !29)
    #dbg_value(i32 0, !21, !DIExpression(), !30)
  br label %4, !dbg !31

4:                                                ; preds = %3, %9
  %5 = phi i64 [ 0, %3 ], [ %11, %9 ]
    #dbg_value(i64 %5, !21, !DIExpression(), !30)
    #dbg_value(i32 0, !27, !DIExpression(), !32)
    #dbg_value(float 0.000000e+00, !24, !DIExpression(), !33)
  %6 = mul i64 %5, 96
  %7 = getelementptr i8, ptr %0, i64 %6, !dbg !34
  br label %13, !dbg !34

8:                                                ; preds = %9
  ret void, !dbg !35

9:                                                ; preds = %13
  %10 = getelementptr inbounds float, ptr %2, i64 %5, !dbg !36
  store float %20, ptr %10, align 4, !dbg !37, !tbaa !38
  %11 = add nuw nsw i64 %5, 1, !dbg !42
    #dbg_value(i64 %11, !21, !DIExpression(), !30)
  %12 = icmp eq i64 %11, 20, !dbg !43
  br i1 %12, label %8, label %4, !dbg !31, !llvm.loop !44

13:                                               ; preds = %4, %13
  %14 = phi i64 [ 0, %4 ], [ %21, %13 ]
  %15 = phi float [ 0.000000e+00, %4 ], [ %20, %13 ]
    #dbg_value(i64 %14, !27, !DIExpression(), !32)
    #dbg_value(float %15, !24, !DIExpression(), !33)
  %16 = getelementptr float, ptr %7, i64 %14, !dbg !48
  %17 = load float, ptr %16, align 4, !dbg !48, !tbaa !38
  %18 = getelementptr inbounds float, ptr %1, i64 %14, !dbg !50
  %19 = load float, ptr %18, align 4, !dbg !50, !tbaa !38
  %20 = tail call float @llvm.fmuladd.f32(float %17, float %19, float %15), !dbg !51
    #dbg_value(float %20, !24, !DIExpression(), !33)
  %21 = add nuw nsw i64 %14, 1, !dbg !52
    #dbg_value(i64 %21, !27, !DIExpression(), !32)
  %22 = icmp eq i64 %21, 24, !dbg !53
  br i1 %22, label %9, label %13, !dbg !34, !llvm.loop !54
}

; Function Attrs: mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.fmuladd.f32(float, float, float) #1

attributes #0 = { nofree norecurse nosync nounwind memory(argmem: readwrite) uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { mustprogress nocallback nofree nosync nounwind speculatable willreturn memory(none) }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7, !8}
!llvm.ident = !{!9}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, producer: "Debian clang version 19.1.7 (3~deb12u1)", isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "sgemv.c", directory: ".", checksumkind: CSK_MD5, checksum: "e3c29c09d8873d004ae2f2f11bb88217")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 8, !"PIC Level", i32 2}
!6 = !{i32 7, !"PIE Level", i32 2}
!7 = !{i32 7, !"uwtable", i32 2}
!8 = !{i32 7, !"debug-info-assignment-tracking", i1 true}
!9 = !{!"Debian clang version 19.1.7 (3~deb12u1)"}
!10 = distinct !DISubprogram(name: "sgemv", scope: !1, file: !1, line: 4, type: !11, scopeLine: 4, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !17)
!11 = !DISubroutineType(types: !12)
!12 = !{null, !13, !13, !16}
!13 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !14, size: 64)
!14 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !15)
!15 = !DIBasicType(name: "float", size: 32, encoding: DW_ATE_float)
!16 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !15, size: 64)
!17 = !{!18, !19, !20, !21, !24, !27}
!18 = !DILocalVariable(name: "a", arg: 1, scope: !10, file: !1, line: 4, type: !13)
!19 = !DILocalVariable(name: "x", arg: 2, scope: !10, file: !1, line: 4, type: !13)
!20 = !DILocalVariable(name: "y", arg: 3, scope: !10, file: !1, line: 4, type: !16)
!21 = !DILocalVariable(name: "i", scope: !22, file: !1, line: 5, type: !23)
!22 = distinct !DILexicalBlock(scope: !10, file: !1, line: 5, column: 3)
!23 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!24 = !DILocalVariable(name: "sum", scope: !25, file: !1, line: 6, type: !15)
!25 = distinct !DILexicalBlock(scope: !26, file: !1, line: 5, column: 32)
!26 = distinct !DILexicalBlock(scope: !22, file: !1, line: 5, column: 3)
!27 = !DILocalVariable(name: "j", scope: !28, file: !1, line: 7, type: !23)
!28 = distinct !DILexicalBlock(scope: !25, file: !1, line: 7, column: 5)
!29 = !DILocation(line: 0, scope: !10)
!30 = !DILocation(line: 0, scope: !22)
!31 = !DILocation(line: 5, column: 3, scope: !22)
!32 = !DILocation(line: 0, scope: !28)
!33 = !DILocation(line: 0, scope: !25)
!34 = !DILocation(line: 7, column: 5, scope: !28)
!35 = !DILocation(line: 11, column: 1, scope: !10)
!36 = !DILocation(line: 9, column: 5, scope: !25)
!37 = !DILocation(line: 9, column: 10, scope: !25)
!38 = !{!39, !39, i64 0}
!39 = !{!"float", !40, i64 0}
!40 = !{!"omnipotent char", !41, i64 0}
!41 = !{!"Simple C/C++ TBAA"}
!42 = !DILocation(line: 5, column: 28, scope: !26)
!43 = !DILocation(line: 5, column: 21, scope: !26)
!44 = distinct !{!44, !31, !45, !46, !47}
!45 = !DILocation(line: 10, column: 3, scope: !22)
!46 = !{!"llvm.loop.mustprogress"}
!47 = !{!"llvm.loop.unroll.disable"}
!48 = !DILocation(line: 8, column: 14, scope: !49)
!49 = distinct !DILexicalBlock(scope: !28, file: !1, line: 7, column: 5)
!50 = !DILocation(line: 8, column: 30, scope: !49)
!51 = !DILocation(line: 8, column: 11, scope: !49)
!52 = !DILocation(line: 7, column: 30, scope: !49)
!53 = !DILocation(line: 7, column: 23, scope: !49)
!54 = distinct !{!54, !34, !55, !46, !47}
!55 = !DILocation(line: 8, column: 33, scope: !28)
