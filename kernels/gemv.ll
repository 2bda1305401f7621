; ModuleID = 'gemv.c'
source_filename = "gemv.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; Function Attrs: nofree norecurse nosync nounwind memory(argmem: readwrite) uwtable
define dso_local void @gemv(ptr nocapture noundef readonly %0, ptr nocapture noundef readonly %1, ptr nocapture noundef writeonly %2) local_unnamed_addr #0 !dbg !10 {
    #dbg_value(ptr %0, !18, !DIExpression(), !28)
    #dbg_value(ptr %1, !19, !DIExpression(), !28)
    #dbg_value(ptr %2, !20, !DIExpression(), !28)
    #dbg_value(i32 0, !21, !DIExpression(), !29)
  br label %4, !dbg !30

4:                                                ; preds = %3, %9
  %5 = phi i64 [ 0, %3 ], [ %11, %9 ]
    #dbg_value(i64 %5, !21, !DIExpression(), !29)
    #dbg_value(i32 0, !26, !DIExpression(), !31)
    #dbg_value(i32 0, !23, !DIExpression(), !32)
  %6 = mul i64 %5, 96
  %7 = getelementptr i8, ptr %0, i64 %6, !dbg !33
  br label %13, !dbg !33

8:                                                ; preds = %9
  ret void, !dbg !34

9:                                                ; preds = %13
  %10 = getelementptr inbounds i32, ptr %2, i64 %5, !dbg !35
  store i32 %21, ptr %10, align 4, !dbg !36, !tbaa !37
  %11 = add nuw nsw i64 %5, 1, !dbg !41
    #dbg_value(i64 %11, !21, !DIExpression(), !29)
  %12 = icmp eq i64 %11, 20, !dbg !42
  br i1 %12, label %8, label %4, !dbg !30, !llvm.loop !43

13:                                               ; preds = %4, %13
  %14 = phi i64 [ 0, %4 ], [ %22, %13 ]
  %15 = phi i32 [ 0, %4 ], [ %21, %13 ]
    #dbg_value(i64 %14, !26, !DIExpression(), !31)
    #dbg_value(i32 %15, !23, !DIExpression(), !32)
  %16 = getelementptr i32, ptr %7, i64 %14, !dbg !47
  %17 = load i32, ptr %16, align 4, !dbg !47, !tbaa !37
  %18 = getelementptr inbounds i32, ptr %1, i64 %14, !dbg !49
  %19 = load i32, ptr %18, align 4, !dbg !49, !tbaa !37
  %20 = mul nsw i32 %19, %17, !dbg !50
  %21 = add nsw i32 %20, %15, !dbg !51
    #dbg_value(i32 %21, !23, !DIExpression(), !32)
  %22 = add nuw nsw i64 %14, 1, !dbg !52
    #dbg_value(i64 %22, !26, !DIExpression(), !31)
  %23 = icmp eq i64 %22, 24, !dbg !53
  br i1 %23, label %9, label %13, !dbg !33, !llvm.loop !54
}

attributes #0 = { nofree norecurse nosync nounwind memory(argmem: readwrite) uwtable "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2, !3, !4, !5, !6, !7, !8}
!llvm.ident = !{!9}

!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, producer: "Debian clang version 19.1.7 (3~deb12u1)", isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug, splitDebugInlining: false, nameTableKind: None)
!1 = !DIFile(filename: "gemv.c", directory: ".", checksumkind: CSK_MD5, checksum: "870eb45ae2336448c407a68f9daf9e61")
!2 = !{i32 7, !"Dwarf Version", i32 5}
!3 = !{i32 2, !"Debug Info Version", i32 3}
!4 = !{i32 1, !"wchar_size", i32 4}
!5 = !{i32 8, !"PIC Level", i32 2}
!6 = !{i32 7, !"PIE Level", i32 2}
!7 = !{i32 7, !"uwtable", i32 2}
!8 = !{i32 7, !"debug-info-assignment-tracking", i1 true}
!9 = !{!"Debian clang version 19.1.7 (3~deb12u1)"}
!10 = distinct !DISubprogram(name: "gemv", scope: !1, file: !1, line: 4, type: !11, scopeLine: 4, flags: DIFlagPrototyped | DIFlagAllCallsDescribed, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !0, retainedNodes: !17)
!11 = !DISubroutineType(types: !12)
!12 = !{null, !13, !13, !16}
!13 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !14, size: 64)
!14 = !DIDerivedType(tag: DW_TAG_const_type, baseType: !15)
!15 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!16 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !15, size: 64)
!17 = !{!18, !19, !20, !21, !23, !26}
!18 = !DILocalVariable(name: "a", arg: 1, scope: !10, file: !1, line: 4, type: !13)
!19 = !DILocalVariable(name: "x", arg: 2, scope: !10, file: !1, line: 4, type: !13)
!20 = !DILocalVariable(name: "y", arg: 3, scope: !10, file: !1, line: 4, type: !16)
!21 = !DILocalVariable(name: "i", scope: !22, file: !1, line: 5, type: !15)
!22 = distinct !DILexicalBlock(scope: !10, file: !1, line: 5, column: 3)
!23 = !DILocalVariable(name: "sum", scope: !24, file: !1, line: 6, type: !15)
!24 = distinct !DILexicalBlock(scope: !25, file: !1, line: 5, column: 32)
!25 = distinct !DILexicalBlock(scope: !22, file: !1, line: 5, column: 3)
!26 = !DILocalVariable(name: "j", scope: !27, file: !1, line: 7, type: !15)
!27 = distinct !DILexicalBlock(scope: !24, file: !1, line: 7, column: 5)
!28 = !DILocation(line: 0, scope: !10)
!29 = !DILocation(line: 0, scope: !22)
!30 = !DILocation(line: 5, column: 3, scope: !22)
!31 = !DILocation(line: 0, scope: !27)
!32 = !DILocation(line: 0, scope: !24)
!33 = !DILocation(line: 7, column: 5, scope: !27)
!34 = !DILocation(line: 11, column: 1, scope: !10)
!35 = !DILocation(line: 9, column: 5, scope: !24)
!36 = !DILocation(line: 9, column: 10, scope: !24)
!37 = !{!38, !38, i64 0}
!38 = !{!"int", !39, i64 0}
!39 = !{!"omnipotent char", !40, i64 0}
!40 = !{!"Simple C/C++ TBAA"}
!41 = !DILocation(line: 5, column: 28, scope: !25)
!42 = !DILocation(line: 5, column: 21, scope: !25)
!43 = distinct !{!43, !30, !44, !45, !46}
!44 = !DILocation(line: 10, column: 3, scope: !22)
!45 = !{!"llvm.loop.mustprogress"}
!46 = !{!"llvm.loop.unroll.disable"}
!47 = !DILocation(line: 8, column: 14, scope: !48)
!48 = distinct !DILexicalBlock(scope: !27, file: !1, line: 7, column: 5)
!49 = !DILocation(line: 8, column: 30, scope: !48)
!50 = !DILocation(line: 8, column: 28, scope: !48)
!51 = !DILocation(line: 8, column: 11, scope: !48)
!52 = !DILocation(line: 7, column: 30, scope: !48)
!53 = !DILocation(line: 7, column: 23, scope: !48)
!54 = distinct !{!54, !33, !55, !45, !46}
!55 = !DILocation(line: 8, column: 33, scope: !27)
