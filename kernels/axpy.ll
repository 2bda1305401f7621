; ModuleID = 'axpy.c'
source_filename = "axpy.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite) uwtable
define dso_local void @axpy(i32 noundef %0, i32 noundef %1, ptr nocapture noundef readonly %2, ptr nocapture noundef %3) local_unnamed_addr #0 !dbg !10 {
    #dbg_value(i32 %0, !18, !DIExpression(), !24)
    #dbg_value(i32 %1, !19, !DIExpression(), !24)
    #dbg_value(ptr %2, !20, !DIExpression(), !24)
    #dbg_value(ptr %3, !21, !DIExpression(), !24)
    #dbg_value(i32 0, !22, !DIExpression(), !25)
  %5 = icmp sgt i32 %0, 0, !dbg !26
  br i1 %5, label %6, label %8, !dbg !28

6:                                                ; preds = %4
  %7 = zext nneg i32 %0 to i64, !dbg !26
  br label %9, !dbg !28

8:                                                ; preds = %9, %4
  ret void, !dbg !29

9:                                                ; preds = %6, %9
  %10 = phi i64 [ 0, %6 ], [ %17, %9 ]
    #dbg_value(i64 %10, !22, !DIExpression(), !25)
  %11 = getelementptr inbounds i32, ptr %2, i64 %10, !dbg !30
  %12 = load i32, ptr %11, align 4, !dbg !30, !tbaa !31
  %13 = mul nsw i32 %12, %1, !dbg !35
  %14 = getelementptr inbounds i32, ptr %3, i64 %10, !dbg !36
  %15 = load i32, ptr %14, align 4, !dbg !37, !tbaa !31
  %16 = add nsw i32 %15, %13, !dbg !37
  store i32 %16, ptr %14, align 4, !dbg !37, !tbaa !31
  %17 = add nuw nsw i64 %10, 1, !dbg !38
    #dbg_value(i64 %17, !22, !DIExpression(), !25)
  %18 = icmp eq i64 %17, %7, !dbg !26
  br i1 %18, label %8, label %9, !dbg !28, !llvm.loop !39
}

attributes #0 = { nofree norecurse nosync nounwind memory(argmem: readwrite) uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7, !8}
!llvm.ident = !{!9}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, producer: "Debian clang version 19.1.7 (3~deb12u1)", isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "axpy.c", directory: ".", checksumkind: CSK_MD5, checksum: "68c4be3979249247722d6334073030a4")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 8, !"PIC Level", i32 2}
!6 = !{i32 7, !"PIE Level", i32 2}
!7 = !{i32 7, !"uwtable", i32 2}
!8 = !{i32 7, !"debug-info-assignment-tracking", i1 true}
!9 = !{!"Debian clang version 19.1.7 (3~deb12u1)"}
!10 = distinct !DISubprogram(name: "axpy", scope: !1, file: !1, line: 4, type: !11, scopeLine: 4, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !17)
!11 = !DISubroutineType(types: !12)
!12 = !{null, !13, !13, !14, !16}
!13 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!14 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !15, size: 64)
!15 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !13)
!16 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !13, size: 64)
!17 = !{!18, !19, !20, !21, !22}
!18 = !DILocalVariable(name: "n", arg: 1, scope: !10, file: !1, line: 4, type: !13)
!19 = !DILocalVariable(name: "a", arg: 2, scope: !10, file: !1, line: 4, type: !13)
!20 = !DILocalVariable(name: "x", arg: 3, scope: !10, file: !1, line: 4, type: !14)
!21 = !DILocalVariable(name: "y", arg: 4, scope: !10, file: !1, line: 4, type: !16)
!22 = !DILocalVariable(name: "i", scope: !23, file: !1, line: 5, type: !13)
!23 = distinct !DILexicalBlock(scope: !10, file: !1, line: 5, column: 3)
!24 = !DILocation(line: 0, scope: !10)
!25 = !DILocation(line: 0, scope: !23)
!26 = !DILocation(line: 5, column: 21, scope: !27)
!27 = distinct !DILexicalBlock(scope: !23, file: !1, line: 5, column: 3)
!28 = !DILocation(line: 5, column: 3, scope: !23)
!29 = !DILocation(line: 7, column: 1, scope: !10)
!30 = !DILocation(line: 6, column: 17, scope: !27)
!31 = !{!32, !32, i64 0}
!32 = !{!"int", !33, i64 0}
!33 = !{!"omnipotent char", !34, i64 0}
!34 = !{!"Simple C/C++ TBAA"}
!35 = !DILocation(line: 6, column: 15, scope: !27)
!36 = !DILocation(line: 6, column: 5, scope: !27)
!37 = !DILocation(line: 6, column: 10, scope: !27)
!38 = !DILocation(line: 5, column: 27, scope: !27)
!39 = distinct !{!39, !28, !40, !41, !42}
!40 = !DILocation(line: 6, column: 20, scope: !23)
!41 = !{!"llvm.loop.mustprogress"}
!42 = !{!"llvm.loop.unroll.disable"}
